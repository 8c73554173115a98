package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// thriftyKnob starts each job at its thriftiest shape. The papers start at one
// unit, which for a curve that at first rises faster than its cost is a waste.
var thriftyKnob = Knob{Name: "thrifty", Values: onOrOff}

// A ladder tracks where each job stands on its frontier while a plan is made.
type ladder struct {
	at      []int // by job; -1 is nothing
	best    tourney.Tree
	thrifty bool
}

func newLadder(c Constants) ladder { return ladder{thrifty: c[thriftyKnob.Name] > 0} }

func (l *ladder) reset(obs *env.Observation) {
	l.best.Reset(len(obs.Jobs))
	l.at = scratch.Grow(l.at, len(obs.Jobs))
	for i := range l.at {
		l.at[i] = -1
	}
}

// move grants a job a frontier point, if there is one and it fits.
func (l *ladder) move(plan *env.Plan, j *env.Job, point int) bool {
	if point >= len(j.Class.Frontier) || !plan.Grant(j, j.Class.Frontier[point].Shape) {
		return false
	}
	l.at[j.Index] = point
	return true
}

// first returns the point at which a class's jobs start.
func (l *ladder) first(c *job.Class) int {
	if l.thrifty {
		return c.Thriftiest
	}
	return 0
}

// start grants a job its first point or, failing that, its smallest.
func (l *ladder) start(plan *env.Plan, j *env.Job) bool {
	return l.move(plan, j, l.first(j.Class)) || l.thrifty && l.move(plan, j, 0)
}

// grantPeaks gives every job its peak if all fit. That is where any rule ends
// that climbs until nothing helps, so it saves the climb.
func grantPeaks(obs *env.Observation, plan *env.Plan) bool {
	var demand job.Resources
	for _, j := range obs.Jobs {
		if demand = demand.Add(j.Class.Peak().Demand); !obs.Capacity.Holds(demand) {
			return false
		}
	}
	for _, j := range obs.Jobs {
		plan.Grant(j, j.Class.Peak().Shape)
	}
	return true
}

// drf is dominant resource fairness (Ghodsi et al., 2011): the job with the
// smallest dominant share takes the next step along its frontier.
type drf struct {
	ladder
	hull bool
}

var drfKnobs = []Knob{{Name: "hull", Values: onOrOff}, thriftyKnob} // hull steps over flat stretches of the frontier

func newDRF(c Constants, _ float64) policy.Policy { return &drf{newLadder(c), c["hull"] > 0} }

func (d *drf) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	d.reset(obs)
	for i, j := range obs.Jobs {
		if d.start(plan, j) {
			d.best.Lowest(i, j.Class.Frontier[d.at[i]].Cost)
		}
	}
	for i := d.best.Winner(); i >= 0; i = d.best.Winner() {
		if j := obs.Jobs[i]; d.hull && d.move(plan, j, j.Class.Frontier[d.at[i]].Next) || d.move(plan, j, d.at[i]+1) {
			d.best.Lowest(i, j.Class.Frontier[d.at[i]].Cost)
		} else {
			d.best.Remove(i)
		}
	}
}
