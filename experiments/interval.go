package experiments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/stats"
)

// leaveOneOut returns the logarithm of the score of some results without each of the units in turn.
func leaveOneOut(o env.Objective, p partition, results [][]env.Result) []float64 {
	logs := make([]float64, p.units)
	if scorer, ok := o.(env.Scorer); ok {
		for unit := range logs {
			logs[unit] = math.Log(scorer.Score(p.without(unit, results, scorer.WholeEpisodes())))
		}
		return logs
	}
	// A mean needs only each unit's total cost and number of jobs.
	costs, jobs := make([]float64, p.units), make([]float64, p.units)
	for episode := range results {
		for i, unit := range p.unit[episode] {
			costs[unit] += o.Cost(&results[episode][i])
			jobs[unit]++
		}
	}
	allCosts, allJobs := floats.Sum(costs), floats.Sum(jobs)
	for unit := range logs {
		logs[unit] = math.Log((allCosts - costs[unit]) / (allJobs - jobs[unit]))
	}
	return logs
}

// without returns the results that are not in a unit. A whole episode is in the last unit that any of its jobs is in.
func (p partition) without(unit int, results [][]env.Result, wholeEpisodes bool) (kept [][]env.Result) {
	for episode, all := range results {
		if !slices.Contains(p.unit[episode], unit) || wholeEpisodes && slices.Max(p.unit[episode]) != unit {
			kept = append(kept, all)
			continue
		}
		var others []env.Result
		for i, result := range all {
			if p.unit[episode][i] != unit {
				others = append(others, result)
			}
		}
		if len(others) > 0 && !wholeEpisodes {
			kept = append(kept, others)
		}
	}
	return kept
}

// margins are how far a 95% interval reaches below and above an estimate.
type margins struct{ below, above float64 }

// jackknifeMargins returns the margins of an estimate, given its value without each of n units.
//
// They are at least Student's t times the jackknife's standard error. Queues make
// outcomes skewed: most samples lack the rare, long backlog, and then understate both
// the mean and the variance. So the margin on the side of the skew is widened by the
// transformation of Hall (1992), which takes a studentised mean T with skewness g*sqrt(n) to
//
//	T + g*T*T/3 + g*g*T*T*T/27 + g/6.
//
// The skewness of a few units is mostly noise, so a margin grows by at most a tenth for each unit.
func jackknifeMargins(estimates []float64) margins {
	n := float64(len(estimates))
	mean := stat.Mean(estimates, nil)
	var squares, cubes float64
	for _, x := range estimates {
		influence := mean - x
		squares += influence * influence
		cubes += influence * influence * influence
	}
	standardError := math.Sqrt(squares * (n - 1) / n)
	t := studentsT(len(estimates))
	m := margins{t * standardError, t * standardError}
	if g := cubes / math.Pow(squares, 1.5); math.Abs(g) > 1e-6 {
		inverse := func(x float64) float64 { return 3 / g * (math.Cbrt(1+g*(x-g/6)) - 1) }
		widest := t * (1 + n/10)
		m.below = max(m.below, standardError*min(inverse(t), widest))
		m.above = max(m.above, standardError*min(-inverse(-t), widest))
	}
	return m
}

// studentsT returns the standard errors that a 95% interval for the mean of n values spans on each side.
func studentsT(n int) float64 { return distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)}.Quantile(0.975) }

// A jackknife holds each row's log score without each unit of each partition. All
// rows share the units, which pairs their comparisons.
type jackknife map[*Row][][]float64

func (ev *Evaluation) jackknife() jackknife {
	objective := ev.Scenario.Objective()
	scorer, custom := objective.(env.Scorer)
	all := partitions(ev.Test, !custom || !scorer.WholeEpisodes())
	j := jackknife{}
	for _, row := range ev.Rows {
		if row.Played().Results == nil {
			continue
		}
		j[row] = make([][]float64, len(all))
		for i, p := range all {
			j[row][i] = make([]float64, p.units)
			for _, member := range row.members() {
				logs := leaveOneOut(objective, p, member.Results)
				floats.AddScaled(j[row][i], 1/float64(len(row.members())), logs)
			}
		}
	}
	return j
}

// interval returns the 95% interval of a row's score or, if other is not nil, of its
// ratio to the other row's. It is the widest that any partition gives, and NaN if there is none.
func (j jackknife) interval(row, other *Row) (low, high stats.Optional) {
	estimate, betweenSeeds := row.Summary.Score, row.seedMargin()
	if other != nil {
		estimate /= other.Summary.Score
		betweenSeeds = math.Hypot(betweenSeeds, other.seedMargin())
	}
	if len(j[row]) == 0 {
		return stats.Optional(math.NaN()), stats.Optional(math.NaN())
	}
	var widest margins
	for i, logs := range j[row] {
		if other != nil {
			logs = floats.SubTo(make([]float64, len(logs)), logs, j[other][i])
		}
		m := jackknifeMargins(logs)
		widest = margins{max(widest.below, m.below), max(widest.above, m.above)}
	}
	low = estimate / stats.Optional(math.Exp(math.Hypot(widest.below, betweenSeeds)))
	high = estimate * stats.Optional(math.Exp(math.Hypot(widest.above, betweenSeeds)))
	return low, high
}

// seedMargin returns the margin that the spread between seeds adds to the log score of their mean.
func (r *Row) seedMargin() float64 {
	if len(r.seeds) < 2 {
		return 0
	}
	var logs []float64
	for _, member := range r.seeds {
		logs = append(logs, math.Log(float64(member.Summary.Score)))
	}
	return studentsT(len(logs)) * stat.StdErr(stat.StdDev(logs, nil), float64(len(logs)))
}
