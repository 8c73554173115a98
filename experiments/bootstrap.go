package experiments

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
)

// A Comparison says how one row's score differs from another's, with a 95%
// interval: a row of comparisons.csv.
type Comparison struct {
	Policy  string   `csv:"policy"`
	Against string   `csv:"against"`
	Change  Optional `csv:"change"` // as a share of the other's score; below 0 is better
	Low     Optional `csv:"change_low"`
	High    Optional `csv:"change_high"`
	Verdict string   `csv:"verdict"`
}

// The verdicts. A difference is a tie if its interval holds 0, or if there are
// too few jobs for one.
const (
	Better = "better"
	Tie    = "tie"
	Worse  = "worse"
)

const (
	resamples = 2000
	maxBlocks = 20 // in a lone episode
	blockJobs = 10 // at least
)

// A unit is a run of an episode's jobs that is resampled whole, because jobs
// that share a cluster are not independent.
type unit struct{ episode, first, end int }

// units returns the episodes or, if there is only one, blocks of its submissions.
func (ev *Evaluation) units() (units []unit) {
	for i, e := range ev.Test {
		n, blocks := len(e.Jobs), 1
		if len(ev.Test) == 1 && ev.Scenario.Measure != "makespan" {
			blocks = min(max(n/blockJobs, 1), maxBlocks)
		}
		for b := range blocks {
			units = append(units, unit{i, b * n / blocks, (b + 1) * n / blocks})
		}
	}
	return units
}

// scorer returns a function that scores results in which each unit counts some number of times.
func scorer(o env.Objective, units []unit, results [][]env.Result) func(times []float64) float64 {
	type cost struct {
		value float64
		unit  int
	}
	var costs []cost
	scores, sizes := make([]float64, len(units)), make([]float64, len(units))
	for i, u := range units {
		jobs := results[u.episode][u.first:u.end]
		if sizes[i] = float64(len(jobs)); o.Measure == "makespan" {
			sizes[i] = 1
		}
		scores[i] = o.Score(jobs) * sizes[i]
		for k := 0; k < len(jobs) && o.Measure == "p99"; k++ {
			costs = append(costs, cost{o.Cost(&jobs[k]), i})
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(b.value, a.value) })
	return func(times []float64) float64 {
		n, above := floats.Dot(times, sizes), 0.0
		for _, c := range costs {
			if above += times[c.unit]; above > 0.01*n {
				return c.value
			}
		}
		return floats.Dot(times, scores) / n
	}
}

// A bootstrap holds the log of each row's score in each resample. All rows share
// the resamples, which pairs their comparisons.
type bootstrap struct {
	units int
	logs  map[*Row][]float64
}

func (ev *Evaluation) bootstrap() bootstrap {
	units, rng := ev.units(), seed.Rand(1)
	draws := make([][]float64, resamples)
	for i := range draws {
		draws[i] = make([]float64, len(units))
		for range units {
			draws[i][rng.IntN(len(units))]++
		}
	}
	b := bootstrap{len(units), map[*Row][]float64{}}
	for _, row := range ev.Rows {
		if row.Played().Results == nil {
			continue
		}
		logs := make([]float64, resamples)
		for _, member := range row.members() {
			score := scorer(ev.Scenario.Objective, units, member.Results)
			for i, times := range draws {
				logs[i] += math.Log(score(times)) / float64(len(row.members()))
			}
		}
		b.logs[row] = logs
	}
	return b
}

// margin turns the variance of a bootstrap over n things into the half-width of a
// 95% interval. Percentiles would be far too narrow with a few episodes or seeds,
// so it takes Student's t.
func margin(variance float64, n int) float64 {
	dof := float64(n - 1)
	return distuv.StudentsT{Sigma: 1, Nu: dof}.Quantile(0.975) * math.Sqrt(variance*float64(n)/dof)
}

// factor returns by what factor a ratio of the rows' scores is uncertain, given
// its logs in the resamples.
func (b bootstrap) factor(logs []float64, rows ...*Row) Optional {
	if b.units < 2 {
		return table.None
	}
	half := margin(stat.PopVariance(logs, nil), b.units)
	for _, row := range rows {
		var bySeed []float64
		for _, member := range row.seeds {
			bySeed = append(bySeed, math.Log(float64(member.Summary.Score)))
		}
		if n := len(bySeed); n > 1 { // a bootstrap of a mean has this variance exactly
			half = math.Hypot(half, margin(stat.PopVariance(bySeed, nil)/float64(n), n))
		}
	}
	return Optional(math.Exp(half))
}

// compare gives each score its interval, and compares each candidate, or else the
// best heuristic, with every other row.
func (ev *Evaluation) compare() {
	b := ev.bootstrap()
	for _, row := range ev.Rows {
		if b.logs[row] == nil {
			continue
		}
		factor := b.factor(b.logs[row], row)
		row.Summary.ScoreLow, row.Summary.ScoreHigh = row.Summary.Score/factor, row.Summary.Score*factor
		for _, other := range ev.Rows {
			related := other == row || slices.Contains(row.seeds, other) || slices.Contains(other.seeds, row)
			if (row.Kind == Candidate || row == ev.Subject()) && b.logs[other] != nil && !related {
				ev.Comparisons = append(ev.Comparisons, b.compare(row, other))
			}
		}
	}
}

func (b bootstrap) compare(row, other *Row) Comparison {
	factor := b.factor(floats.SubTo(make([]float64, resamples), b.logs[row], b.logs[other]), row, other)
	ratio := row.Summary.Score / other.Summary.Score
	c := Comparison{row.Name, other.Name, ratio - 1, ratio/factor - 1, ratio*factor - 1, Tie}
	if c.High < -1e-9 {
		c.Verdict = Better
	} else if c.Low > 1e-9 {
		c.Verdict = Worse
	}
	return c
}

// Comparison returns how one row did against another, if they were compared.
func (ev *Evaluation) Comparison(row, other *Row) (Comparison, bool) {
	for _, c := range ev.Comparisons {
		if c.Policy == row.Name && c.Against == other.Name {
			return c, true
		}
	}
	return Comparison{}, false
}
