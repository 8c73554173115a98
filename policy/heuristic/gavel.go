package heuristic

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// gavelRound is the length of Gavel's rounds, in seconds.
const gavelRound = 360

// gavel is Gavel (Narayanan et al., 2020) with the goal of the most throughput in all. Jobs run only at their
// requests. A linear programme gives the share of time that each job should spend in each pool. Each round,
// the pairs of a job and a pool that have had the least of their shares are served first.
//
// Unlike the other heuristics, Gavel has a memory, which is the time that it has given out.
type gavel struct {
	now     float64
	credits map[string][]float64 // This has each job's time in each pool, by its creditKey.
	totals  []float64            // This has each pool's time, with that of the jobs that have ended.
	pairs   []gavelPair
}

// creditKey identifies a job from round to round. A job's Arrival changes in a series
// of snapshots, so it serves only for a job that a program has made without an id.
func creditKey(j *env.Job) string {
	if j.ID == "" {
		return strconv.Itoa(j.Arrival)
	}
	return j.ID
}

// A gavelPair is a job with its class in one pool.
type gavelPair struct {
	job             *env.Job
	class           *job.Class
	share, priority float64
}

func newGavel(Constants, float64) policy.Policy { return &gavel{} }

func (g *gavel) Decide(obs *env.Observation, plan *env.Plan) {
	g.openAccounts(obs)
	g.pairs = g.pairs[:0]
	shares := gavelShares(obs)
	for _, j := range obs.Jobs {
		for _, class := range j.Menu.Classes {
			share := shares[j.Index][class.Pool]
			had := g.credits[creditKey(j)][class.Pool] / g.totals[class.Pool]
			g.pairs = append(g.pairs, gavelPair{job: j, class: class, share: share, priority: share / had})
		}
	}
	slices.SortStableFunc(g.pairs, func(a, b gavelPair) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.share, a.share),
			a.job.Index-b.job.Index, a.class.Pool-b.class.Pool)
	})
	for _, pair := range g.pairs {
		if plan.Granted(pair.job) == (job.Shape{}) && grantRequest(plan, pair.job, pair.class) {
			g.credit(pair.job, pair.class.Pool, 1)
		}
	}
}

// openAccounts credits each new job with half a round in every pool. It forgets everything when an episode begins.
func (g *gavel) openAccounts(obs *env.Observation) {
	if g.credits == nil || obs.Now <= g.now || len(g.totals) != len(obs.Pools) {
		g.credits = map[string][]float64{}
		g.totals = make([]float64, len(obs.Pools))
	}
	g.now = obs.Now
	for _, j := range obs.Jobs {
		if g.credits[creditKey(j)] == nil {
			g.credits[creditKey(j)] = make([]float64, len(obs.Pools))
			for pool := range obs.Pools {
				g.credit(j, pool, 0.5)
			}
		}
	}
}

func (g *gavel) credit(j *env.Job, pool int, rounds float64) {
	g.credits[creditKey(j)][pool] += rounds
	g.totals[pool] += rounds
}

// gavelShares returns each job's share of time x in each pool. The shares maximise the sum of speed*x, so that each
// job's shares sum to at most 1, and each pool's GPUs suffice on average. Like jobs get equal shares.
func gavelShares(obs *env.Observation) [][]float64 {
	groups, groupOf := groupLikeJobs(obs.Jobs)
	pools := len(obs.Pools)

	// There is a variable for each group in each pool, and then a slack for each group and for each pool.
	variables, constraints := len(groups)*pools, len(groups)+pools
	costs := make([]float64, variables+constraints)
	matrix := mat.NewDense(constraints, len(costs), nil)
	limits := make([]float64, constraints)
	slacks := make([]int, constraints)
	for row := range slacks {
		slacks[row] = variables + row
		matrix.Set(row, slacks[row], 1)
	}
	for i, group := range groups {
		limits[i] = float64(len(group))
		for pool := range pools {
			matrix.Set(i, i*pools+pool, 1)
		}
		for _, class := range group[0].Menu.Classes {
			costs[i*pools+class.Pool] = -class.Request.Speed
			matrix.Set(len(groups)+class.Pool, i*pools+class.Pool, class.Request.Cost)
		}
	}
	for pool, p := range obs.Pools {
		limits[len(groups)+pool] = float64(p.Capacity.GPUs)
	}
	const tolerance, decimals = 1e-9, 1e5
	_, x, err := lp.Simplex(costs, matrix, limits, tolerance, slacks)
	if err != nil {
		x = make([]float64, len(costs)) // With no shares, the jobs are served in order of arrival.
	}
	for v := range variables {
		x[v] = math.Round(decimals*x[v]/limits[v/pools]) / decimals
	}
	shares := make([][]float64, len(obs.Jobs))
	for i, group := range groupOf {
		shares[i] = x[group*pools:][:pools]
	}
	return shares
}

// groupLikeJobs returns the groups of jobs whose requests are alike in every pool, and the index of each job's group.
func groupLikeJobs(jobs []*env.Job) (groups [][]*env.Job, groupOf []int) {
	alike := func(a, b *job.Class) bool {
		return a.Pool == b.Pool && a.Request.Cost == b.Request.Cost && a.Request.Speed == b.Request.Speed
	}
	for _, j := range jobs {
		i := slices.IndexFunc(groups, func(group []*env.Job) bool {
			return slices.EqualFunc(group[0].Menu.Classes, j.Menu.Classes, alike)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], j)
		groupOf = append(groupOf, i)
	}
	return groups, groupOf
}

// gavelSettings gives Gavel its rounds, the true speeds, and the batch sizes that jobs stated.
func gavelSettings(c env.Config) env.Config {
	c.Slot = max(c.Slot, gavelRound)
	c.EveryRound = true
	c.Estimates = cluster.OracleEstimates
	c.SpeedEstimator = func(speeds.Estimator) speeds.Estimator { return speeds.StatedBatch{} }
	return c
}
