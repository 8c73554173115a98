package heuristic

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// The defaults are those that the paper recommends.
var themisKnobs = []Knob{
	// This share of the jobs, which are those best off, is left out of the auction.
	{Name: "fairness", Default: 0.8, Values: []float64{0, 0.2, 0.4, 0.6, 0.8, 0.9}},
	// A job keeps what it has won for this many seconds.
	{Name: "lease", Default: 600, Values: []float64{0, 60, 180, 600, 1800, 5400}},
}

// themis is Themis (Mahajan et al., 2020). A job's finish-time fairness is
//
//	(its age + the time that it still needs) / (its whole time on an equal share of the cluster)
//
// The GPUs whose leases have run out are auctioned among the jobs for which that ratio is worst,
// so as to minimise the product of their ratios. What is left goes to the other jobs in the same way.
// The paper's hidden payments only make bidders truthful, which these are anyway, so there are none.
type themis struct {
	fairness, lease float64
	bids            []bool // This tells which jobs bid in the first auction.
	knapsack        knapsack
}

func newThemis(c Constants, _ float64) policy.Policy {
	return &themis{fairness: c["fairness"], lease: c["lease"], knapsack: knapsack{maxStates: quickStates}}
}

func (t *themis) Decide(obs *env.Observation, plan *env.Plan) {
	unleased := 0
	for _, j := range obs.Jobs {
		if !j.Running() || obs.Now >= j.Ready+t.lease || !plan.Grant(j, j.Held.Shape) {
			unleased++
		}
	}
	t.bids = append(t.bids[:0], make([]bool, len(obs.Jobs))...)
	places := math.Ceil((1 - t.fairness) * float64(unleased))
	for _, j := range obs.SortedBy(func(j *env.Job) float64 { return -finishTimeFairness(obs, j) }) {
		if places > 0 && plan.Granted(j) == (job.Shape{}) {
			t.bids[j.Index] = true
			places--
		}
	}
	t.auction(obs, plan, true)
	t.auction(obs, plan, false)
}

// finishTimeFairness returns the ratio that a job would reach with an equal share from now on.
func finishTimeFairness(obs *env.Observation, j *env.Job) float64 {
	ahead := j.TimeAt(j.Class.SpeedOnShare(float64(obs.Capacity.GPUs) / float64(len(obs.Jobs))))
	alone := ahead * (1 + j.Done/j.Remaining)
	return (obs.Now - j.Submit + ahead) / (alone + j.Restart)
}

// auction gives what is free to the jobs that have nothing yet, and in the first auction only to those that bid.
// A job's time on an equal share is a constant factor of its ratio, so its cost is the logarithm of its JCT.
func (t *themis) auction(obs *env.Observation, plan *env.Plan, first bool) {
	// In the paper, a job that gets nothing never finishes. Here it takes this many times as long as its slowest shape.
	const withNothing = 1024
	t.knapsack.reset(obs, plan)
	for i, j := range obs.Jobs {
		age := obs.Now - j.Submit
		longest := age + j.Restart + j.TimeAt(j.Class.Frontier[0].Speed)
		menu := t.knapsack.menus[i]
		menu = append(menu, item{cost: approx.Log2(withNothing * longest)})
		for _, class := range j.Menu.Classes {
			if first && !t.bids[i] || plan.Granted(j) != (job.Shape{}) {
				break
			}
			for p := range sizesOf(j, class, false, true) {
				it := itemOf(class.Pool, &p, 0)
				it.cost = approx.Log2(age+j.Restart+j.TimeAt(p.Speed)) + tieBreak(&it)
				if holds(j, &it) {
					it.cost = approx.Log2(age + j.TimeAt(j.Held.Speed))
				}
				menu = append(menu, it)
			}
		}
		t.knapsack.menus[i] = menu
	}
	t.knapsack.grant(obs, plan)
}
