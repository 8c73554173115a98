package heuristic

import (
	"math"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// The defaults are the published constants.
var siaKnobs = []Knob{
	// A job may at most double the workers that it has held.
	{Name: "doubling", Default: 1, Values: onOrOff},
	{Name: "power", Default: -0.5, Values: []float64{-2, -1, -0.75, -0.5, -0.35, -0.2, -0.1, 0.2, 0.5, 1}},
	// This is the cost of a job that gets nothing, where its slowest configuration costs 1.
	{Name: "penalty", Default: 1.1, Values: []float64{1.01, 1.1, 1.5, 3, 10}},
	// A job counts as at least this many restart times old when a restart is priced.
	{Name: "least-age", Values: []float64{0, 1, 2, 4, 8, 16, 64}, Matters: restartsCost},
	// A job may have any size on its frontier, and not only a power of 2 or whole nodes.
	{Name: "any-size", Values: onOrOff},
}

// siaAssumedRestarts has the restart times that Sia's policy assumes, where they are not those of its simulator.
var siaAssumedRestarts = map[string]float64{"cifar10": 30, "ncf": 30, "yolov3": 45}

// sia is Sia (Jayaram Subramanya et al., 2023). It gives each job one configuration or nothing, so as to minimise
//
//	sum over the jobs that run of utility**power + penalty * jobs that get nothing
//
// A configuration's utility is its goodput over that of the job's slowest configuration, times
// the restart factor if the job holds another. A job in the middle of a restart keeps what it holds.
type sia struct {
	power, penalty, leastAge float64
	doubling, anySize        bool

	// published rounds costs to two decimals and assumes restart times, as Sia's own code does.
	published bool

	knapsack knapsack
}

func newSia(published bool) builder {
	return func(c Constants, _ float64) policy.Policy {
		if published {
			c = Heuristic{Knobs: siaKnobs}.Complete(nil)
		}
		return &sia{
			power:     c["power"],
			penalty:   c["penalty"],
			leastAge:  c["least-age"],
			doubling:  c.on("doubling"),
			anySize:   c.on("any-size"),
			published: published,
			knapsack:  knapsack{maxStates: exactStates},
		}
	}
}

func (s *sia) Decide(obs *env.Observation, plan *env.Plan) {
	restarting := func(j *env.Job) bool { return j.Running() && j.Ready > obs.Now }
	for _, j := range obs.Jobs {
		if restarting(j) {
			plan.Grant(j, j.Held.Shape)
		}
	}
	s.knapsack.reset(obs, plan)
	menus := s.knapsack.menus
	for i, j := range obs.Jobs {
		menus[i] = append(menus[i], item{cost: s.penalty})
		if !restarting(j) {
			menus[i] = s.appendItems(menus[i], obs, j)
		}
	}
	s.knapsack.grant(obs, plan)
}

// appendItems adds a job's configurations to its menu.
func (s *sia) appendItems(menu []item, obs *env.Observation, j *env.Job) []item {
	// Until the slowest configuration is known, an item's cost holds its speed.
	slowest := math.Inf(1)
	for _, class := range j.Menu.Classes {
		perNode := class.WorkersPerNode()
		for p := range sizesOf(j, class, s.doubling, s.anySize) {
			it := itemOf(class.Pool, &p, p.Speed)
			isSmallest := p.Shape == class.Frontier[0].Shape
			if s.anySize || speeds.SiaAllows(p.Workers, perNode) || isSmallest || holds(j, &it) {
				menu = append(menu, it)
				slowest = min(slowest, p.Speed)
			}
		}
	}
	factor := s.restartFactor(obs, j)
	for i := 1; i < len(menu); i++ {
		it := &menu[i]
		if holds(j, it) {
			it.cost = s.cost(it.cost / slowest)
		} else {
			it.cost = s.cost(factor*it.cost/slowest) + tieBreak(it)
		}
	}
	return menu
}

// cost returns utility**power. Sia maximises that at a power above 0, which is to minimise 2 - utility**power.
func (s *sia) cost(utility float64) float64 {
	const leastUtility = 1e-9
	utility = max(utility, leastUtility)
	if s.published {
		return math.Round(100*math.Pow(utility, s.power)) / 100
	}
	powered := approx.Exp2(s.power * approx.Log2(utility))
	if s.power > 0 {
		return 2 - powered
	}
	return powered
}

// restartFactor returns the factor on the utility of the configurations that a job does not hold.
func (s *sia) restartFactor(obs *env.Observation, j *env.Job) float64 {
	delay := j.Restart
	assumed, ok := siaAssumedRestarts[job.NetworkOf(j.Class.Model.Name)]
	if ok && s.published && j.Class.Model.Restart > 0 {
		delay = assumed
	}
	if !j.Running() || s.leastAge == 0 && obs.Now-j.Submit < delay {
		return 1
	}
	return ageFactor(obs, j, delay, s.leastAge)
}

// siaSettings gives Sia its own estimator, and a decision in every round.
func siaSettings(c env.Config) env.Config {
	c.SpeedEstimator = func(builtin speeds.Estimator) speeds.Estimator {
		return speeds.Pollux{Others: builtin, Sia: true}
	}
	c.EveryRound = true
	return c
}
