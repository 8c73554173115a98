package heuristic

import (
	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// The defaults are the published constants.
var fullPolluxKnobs = []Knob{
	{Name: "doubling", Default: 1, Values: onOrOff},
	{Name: "power", Default: -1, Values: []float64{-8, -4, -2, -1, -0.5, -0.2, 0.2, 0.5, 1}},
	{Name: "least-age", Values: []float64{0, 1, 2, 4, 8, 16, 64}, Matters: restartsCost},
}

const (
	// polluxRestart is the restart time that Pollux assumes of every job.
	polluxRestart = 30

	// On a cluster of several types, Sia's evaluation gave Pollux's jobs at most this many GPUs.
	polluxMixedGPUs = 16
)

// fullPollux is Pollux (Qiao et al., 2021) with its choice of batch sizes. It maximises the power mean of
//
//	speedup/4 + 0.001
//
// where a job's speed-up is its goodput over its goodput on an equal share of the GPUs, times the
// restart factor if it does not stay as it is. A dynamic programme over each job's pool and number
// of GPUs takes the place of the paper's genetic search over its GPUs on each node.
type fullPollux struct {
	power, leastAge float64
	doubling        bool
	published       bool
	knapsack        knapsack
}

func newFullPollux(published bool) builder {
	return func(c Constants, _ float64) policy.Policy {
		if published {
			c = Heuristic{Knobs: fullPolluxKnobs}.Complete(nil)
		}
		return &fullPollux{
			power:     c["power"],
			leastAge:  c["least-age"],
			doubling:  c.on("doubling"),
			published: published,
			knapsack:  knapsack{maxStates: quickStates},
		}
	}
}

func (p *fullPollux) Decide(obs *env.Observation, plan *env.Plan) {
	p.knapsack.reset(obs, plan)
	for i, j := range obs.Jobs {
		p.knapsack.menus[i] = p.appendItems(p.knapsack.menus[i], obs, j)
	}
	p.knapsack.grant(obs, plan)
}

func (p *fullPollux) appendItems(menu []item, obs *env.Observation, j *env.Job) []item {
	menu = append(menu, item{cost: p.cost(0)})
	fair := p.fairSpeed(obs, j)
	factor := p.restartFactor(obs, j)
	for _, class := range j.Menu.Classes {
		for point := range sizesOf(j, class, p.doubling, true) {
			it := itemOf(class.Pool, &point, 0)
			switch {
			case holds(j, &it):
				it.cost = p.cost(j.Held.Speed / fair)
			case p.published && len(obs.Pools) > 1 && point.Workers > max(polluxMixedGPUs, class.Min.Workers):
				continue
			default:
				it.cost = p.cost(factor*point.Speed/fair) + tieBreak(&it)
			}
			menu = append(menu, it)
		}
	}
	return menu
}

// fairSpeed returns a job's speed on an equal share of the GPUs, rounded up, in its preferred pool.
// Pollux imagines those GPUs on one node, whatever their number.
func (p *fullPollux) fairSpeed(obs *env.Observation, j *env.Job) float64 {
	class := j.Menu.Classes[0]
	share := (obs.Capacity.GPUs + len(obs.Jobs) - 1) / len(obs.Jobs)
	if p.published && class.Model.Adaptive() {
		return class.Model.Curve.Ceiling(job.Shape{Workers: share}, share)
	}
	return class.Frontier[class.Within(float64(share))].Speed
}

// restartFactor returns the factor on the speed of a job that does not stay as it is. It is never
// quite 0, so that a job which has only just arrived still prefers GPUs to nothing.
func (p *fullPollux) restartFactor(obs *env.Observation, j *env.Job) float64 {
	const least = 0.01
	if p.published {
		return max(ageFactor(obs, j, polluxRestart, 0), least)
	}
	return max(ageFactor(obs, j, j.Restart, p.leastAge), least)
}

// cost returns the job's term of the sum that is minimised, which is -(speedup/4 + 0.001)**power / power.
func (p *fullPollux) cost(speedup float64) float64 {
	return -approx.Exp2(p.power*approx.Log2(speedup/4+minSpeedup)) / p.power
}

// polluxSettings gives Pollux its own estimator, and a decision in every round.
func polluxSettings(c env.Config) env.Config {
	c.SpeedEstimator = func(builtin speeds.Estimator) speeds.Estimator { return speeds.Pollux{Others: builtin} }
	c.EveryRound = true
	return c
}
