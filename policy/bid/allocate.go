package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
)

// Once a job would finish inside the slot, more speed counts this much.
const beyondFinish = 0.25

// An Allocator turns bids into a plan. It takes the steepest affordable step
// along any job's frontier until no step helps.
type Allocator struct {
	classes  classCache
	climbers []climber
	steepest tourney.Tree
}

// A climber is one job on its way up its frontier.
type climber struct {
	rungs    []rung // up to the last that is worth its price
	held     rung   // costs 0 if keeping it is no option
	at, next *rung
	scale    float64 // of the rungs' values
	enough   float64 // the rate that finishes the job in this slot
}

// Allocate fills an empty plan from a bid for each of the observation's jobs.
func (a *Allocator) Allocate(obs *env.Observation, bids []Bid, plan *env.Plan) {
	a.climbers = scratch.Grow(a.climbers, len(obs.Jobs))
	climbers, perSlot, logRestart := a.climbers, 1/obs.Slot, -math.Log2E*obs.Restart/obs.Slot
	var wanted job.Resources
	for i, j := range obs.Jobs {
		c := &climbers[i]
		c.start(j, &bids[i], a.classes.find(j.Class), logRestart)
		if c.enough = 1; obs.LengthsKnown {
			c.enough = env.PeakTime(j) * perSlot
		}
		wanted = wanted.Add(c.at.demand)
	}
	if !obs.Capacity.Holds(wanted) {
		a.climb(obs.Capacity, wanted.CPUs > 0)
	}
	for i, j := range obs.Jobs {
		if at := climbers[i].at; at.cost > 0 {
			plan.Grant(j, at.Shape)
		}
	}
}

func (a *Allocator) climb(free job.Resources, needCPUs bool) {
	a.steepest.Reset(len(a.climbers))
	for i := range a.climbers {
		c := &a.climbers[i]
		c.at = &c.rungs[0]
		a.steepest.Highest(i, c.propose())
	}
	for i := a.steepest.Winner(); i >= 0 && (free.CPUs > 0 || !needCPUs) && (free.GPUs > 0 || needCPUs); i = a.steepest.Winner() {
		c := &a.climbers[i]
		var slope float64
		if budget := free.Add(c.at.demand); budget.Holds(c.next.demand) {
			free, c.at = budget.Sub(c.next.demand), c.next
			slope = c.propose()
		} else {
			slope = c.proposeWithin(budget)
		}
		if slope > 0 {
			a.steepest.Highest(i, slope)
		} else {
			a.steepest.Remove(i)
		}
	}
}

// start sets a climber at the shape that is worth most to it, which it keeps if
// there is room for all.
func (c *climber) start(j *env.Job, b *Bid, d *dossier, logRestart float64) {
	level := min(max(int(b.Curvature*levels-0.5), 0), levels-1)
	curvature, logMoved := float64(level+1)/levels, b.Inertia*logRestart
	if logMoved < -64 {
		logMoved = -64
	}

	// Speed over price has a single peak along the hull. Walk down to it.
	thrift := func(p *job.Point) float64 { return 1 + b.Price*float64(p.Demand.GPUs) }
	frontier, last := j.Class.Frontier, len(j.Class.Frontier)-1
	top := &frontier[last]
	for top.Previous >= 0 && frontier[top.Previous].Rate*thrift(top) > top.Rate*thrift(&frontier[top.Previous]) {
		last, top = top.Previous, &frontier[top.Previous]
	}
	c.rungs, c.scale, c.held.cost = d.ladder(level)[:last+2], approx.Exp2(b.LogWeight+curvature*logMoved), 0
	c.at = &c.rungs[last+1]

	held := &j.Held
	if !j.Running() || held.Cost > top.Cost && held.Rate*thrift(top) < approx.Exp2(logMoved)*top.Rate*thrift(held) {
		return
	}
	h := &c.held
	h.Shape, h.demand, h.cost, h.rate, h.above = held.Shape, held.Demand, held.Cost, held.Rate, held.Next+1
	h.value = approx.Exp2(curvature*(held.LogRate-logMoved)) / curvature
	if c.held.value >= c.at.value {
		c.at = &c.held
	}
}

// propose sets the climber's next step and returns its slope, or 0 if none helps.
func (c *climber) propose() (slope float64) {
	at := c.at
	if at == &c.held {
		// The first steps up may not pay for the restart, so look on until the slope falls.
		for i := at.above; i > 0 && i < len(c.rungs); i = c.rungs[i].next {
			before := slope
			if slope = c.consider(&c.rungs[i], slope); before > 0 && slope == before {
				break
			}
		}
		return c.weigh(slope)
	}
	if at.next > 0 && at.next < len(c.rungs) {
		c.next, slope = &c.rungs[at.next], at.slope
	}
	if c.held.cost > at.cost {
		slope = c.consider(&c.held, slope)
	}
	return c.weigh(slope)
}

// proposeWithin is like propose, among the cheaper steps that a budget holds.
func (c *climber) proposeWithin(budget job.Resources) (slope float64) {
	limit := c.next.cost
	for i := c.at.above; i < len(c.rungs) && c.rungs[i].cost <= limit && c.rungs[i].demand.GPUs <= budget.GPUs; i++ {
		if c.rungs[i].demand.CPUs <= budget.CPUs {
			slope = c.consider(&c.rungs[i], slope)
		}
	}
	if c.held.cost > c.at.cost && budget.Holds(c.held.demand) {
		slope = c.consider(&c.held, slope)
	}
	return c.weigh(slope)
}

// consider makes a rung the next if the step to it is steeper than slope.
func (c *climber) consider(r *rung, slope float64) float64 {
	if s := (r.value - c.at.value) / (r.cost - c.at.cost); s > slope {
		c.next = r
		return s
	}
	return slope
}

func (c *climber) weigh(slope float64) float64 {
	if c.at.rate >= c.enough {
		slope *= beyondFinish
	}
	return slope * c.scale
}
