package experiments

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/stats"
)

// A jackknife holds the logarithm of each row's score with one unit of test jobs left out. A row's values
// are indexed by partition, then by the unit left out. All rows share the units, which pairs their comparisons.
type jackknife map[*Row][][]float64

// jackknife returns the jackknife of some rows' scores by an objective.
func (ev *Evaluation) jackknife(objective env.Objective, rows ...*Row) jackknife {
	scorer, isScorer := objective.(env.Scorer)
	wholeEpisodes := isScorer && scorer.WholeEpisodes()
	all := partitions(ev.Test, wholeEpisodes)

	j := jackknife{}
	for _, row := range rows {
		if row.Played().Results == nil {
			continue
		}
		members := row.members()
		j[row] = make([][]float64, len(all))
		for i, p := range all {
			mean := make([]float64, p.units)
			for _, member := range members {
				floats.AddScaled(mean, 1/float64(len(members)), leaveOneOut(objective, p, member.Results))
			}
			j[row][i] = mean
		}
	}
	return j
}

// leaveOneOut returns the logarithm of the score of some results, without each of the units in turn.
func leaveOneOut(objective env.Objective, p partition, results [][]env.Result) []float64 {
	logs := make([]float64, p.units)
	if scorer, ok := objective.(env.Scorer); ok {
		for unit := range logs {
			kept := p.without(unit, results, scorer.WholeEpisodes())
			logs[unit] = math.Log(scorer.Score(kept))
		}
		return logs
	}

	// Any other score is a mean over jobs, which needs only each unit's total cost and number of jobs.
	costs := make([]float64, p.units)
	jobs := make([]float64, p.units)
	for episode := range results {
		for i, unit := range p.unitOf[episode] {
			costs[unit] += objective.Cost(&results[episode][i])
			jobs[unit]++
		}
	}
	allCosts := floats.Sum(costs)
	allJobs := floats.Sum(jobs)
	for unit := range logs {
		logs[unit] = math.Log((allCosts - costs[unit]) / (allJobs - jobs[unit]))
	}
	return logs
}

// has reports whether a row has results, which all rows but the lower bound do.
func (j jackknife) has(row *Row) bool {
	_, ok := j[row]
	return ok
}

// scoreInterval returns the 95% interval of a row's score.
func (j jackknife) scoreInterval(row *Row) (low, high stats.Optional) {
	return interval(row.Summary.Score, j[row], row.seedMargin())
}

// ratioInterval returns the 95% interval of a ratio, which is that of one row's score to another's.
func (j jackknife) ratioInterval(ratio stats.Optional, row, other *Row) (low, high stats.Optional) {
	logRatios := make([][]float64, len(j[row]))
	for i, logs := range j[row] {
		logRatios[i] = floats.SubTo(make([]float64, len(logs)), logs, j[other][i])
	}
	seedMargin := math.Hypot(row.seedMargin(), other.seedMargin())
	return interval(ratio, logRatios, seedMargin)
}

// interval returns the 95% interval of a positive estimate, given its leave-one-out logarithms
// in each partition and the margin of its logarithm between seeds. The interval is the widest
// that any partition gives. Both ends are missing if there is no partition.
func interval(estimate stats.Optional, logs [][]float64, seedMargin float64) (low, high stats.Optional) {
	if len(logs) == 0 {
		return stats.None, stats.None
	}
	var margins stats.Margins
	for _, inPartition := range logs {
		margins = margins.Union(stats.JackknifeMargins(inPartition))
	}
	margins = margins.Widen(seedMargin)
	low = estimate / stats.Optional(math.Exp(margins.Below))
	high = estimate * stats.Optional(math.Exp(margins.Above))
	return low, high
}

// seedMargin returns the margin that the spread between seeds adds to the logarithm of their mean score.
// The margin is 0 for a row that is no mean over seeds.
func (r *Row) seedMargin() float64 {
	if len(r.seeds) < 2 {
		return 0
	}
	logs := make([]float64, len(r.seeds))
	for i, member := range r.seeds {
		logs[i] = math.Log(float64(member.Summary.Score))
	}
	return stats.MeanMargin(logs)
}
