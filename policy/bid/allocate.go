package bid

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/nn"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
)

// A Bid says what resources are worth to one job. A shape that runs at a share
// r of the job's peak speed is worth
//
//	2**LogWeight / Curvature * r**Curvature
//
// with r cut by the factor exp(-Inertia * restart/slot) if the shape is not the
// one that the job holds.
type Bid struct {
	LogWeight float64 // to base 2
	Curvature float64 // above 0, at most 1
	Inertia   float64

	// Price keeps the job from growing past the shape with the most speed over
	// 1 + Price*GPUs, even if the GPUs would be idle.
	Price float64
}

// Once a job would finish inside the slot, more speed counts this much.
const beyondFinish = 0.25

// An Allocator turns bids into a plan. It takes the steepest affordable step
// along any job's frontier until no step helps.
type Allocator struct {
	climbers []climber
	steepest tourney.Tree
}

// A climber is one job on its way up its frontier.
type climber struct {
	frontier []job.Point // up to the last point worth its price
	held     *job.Point  // nil if keeping it is no option

	logScale, curvature float64
	logMoved            float64 // added to the log rate of any shape but held
	logEnough           float64 // the log rate that finishes the job in this slot
	heldValue           float64

	at, next         *job.Point
	value, nextValue float64
	above, nextAbove int // the first point that costs more than at, and than next
	hull             int // the steepest point after at, by speed alone
}

var nothing job.Point

// Allocate fills an empty plan from a bid for each of the observation's jobs.
func (a *Allocator) Allocate(obs *env.Observation, bids []Bid, plan *env.Plan) {
	a.climbers = nn.Grow(a.climbers, len(obs.Jobs))
	var wanted job.Resources
	for i, j := range obs.Jobs {
		wanted = wanted.Add(a.climbers[i].start(obs, j, &bids[i]))
	}
	if !obs.Capacity.Holds(wanted) {
		a.climb(obs.Capacity, wanted.CPUs > 0)
	}
	for i, j := range obs.Jobs {
		c := &a.climbers[i]
		if obs.Capacity.Holds(wanted) {
			c.at = c.summit()
		}
		if c.at != &nothing {
			plan.Grant(j, c.at.Shape)
		}
	}
}

func (a *Allocator) climb(free job.Resources, needCPUs bool) {
	a.steepest.Reset(len(a.climbers))
	for i := range a.climbers {
		a.enter(i, a.climbers[i].propose())
	}
	for i := a.steepest.Winner(); i >= 0 && (needCPUs || free.GPUs > 0); i = a.steepest.Winner() {
		c := &a.climbers[i]
		budget := free.Add(c.at.Demand)
		if !budget.Holds(c.next.Demand) {
			a.enter(i, c.proposeWithin(budget))
			continue
		}
		free = budget.Sub(c.next.Demand)
		c.at, c.value, c.above = c.next, c.nextValue, c.nextAbove
		if c.above < len(c.frontier) {
			c.hull = c.frontier[c.above-1].Next
		}
		a.enter(i, c.propose())
	}
}

func (a *Allocator) enter(i int, slope float64) {
	if slope > 0 {
		a.steepest.Highest(i, slope)
	} else {
		a.steepest.Remove(i)
	}
}

// start readies a climber, and returns no less than it could come to hold.
func (c *climber) start(obs *env.Observation, j *env.Job, b *Bid) job.Resources {
	const log2e = 1.4426950408889634
	frontier := j.Class.Frontier
	c.curvature, c.logScale = b.Curvature, b.LogWeight-approx.Log2(b.Curvature)
	c.logMoved, c.logEnough = -min(log2e*b.Inertia*obs.Restart/obs.Slot, 64), 0
	if time := j.TimeAt(j.Class.Peak().Speed); time < obs.Slot && obs.LengthsKnown {
		c.logEnough = approx.Log2(max(time/obs.Slot, 1e-9))
	}

	// Speed over price has a single peak along the hull. Walk down to it.
	thrift := func(p *job.Point) float64 { return 1 + b.Price*float64(p.Demand.GPUs) }
	top := &frontier[len(frontier)-1]
	for top.Previous >= 0 && frontier[top.Previous].Rate*thrift(top) > top.Rate*thrift(&frontier[top.Previous]) {
		frontier = frontier[:top.Previous+1]
		top = &frontier[top.Previous]
	}
	c.frontier, c.held, c.at, c.value, c.above, c.hull = frontier, nil, &nothing, 0, 0, j.Class.Thriftiest
	held := &j.Held
	if !j.Running() || held.Cost > top.Cost && held.Rate*thrift(top) < approx.Exp2(c.logMoved)*top.Rate*thrift(held) {
		return top.Demand
	}
	c.held, c.heldValue = held, c.worth(held.LogRate)
	return job.Resources{CPUs: max(top.Demand.CPUs, held.Demand.CPUs), GPUs: max(top.Demand.GPUs, held.Demand.GPUs)}
}

func (c *climber) worth(logRate float64) float64 {
	if logRate > c.logEnough && c.logEnough < 0 {
		logRate = c.logEnough + beyondFinish*(logRate-c.logEnough)
	}
	return approx.Exp2(c.logScale + c.curvature*logRate)
}

// summit returns the point that is worth most.
func (c *climber) summit() *job.Point {
	top := &c.frontier[len(c.frontier)-1]
	if c.held != nil && c.held.LogRate >= top.LogRate+c.logMoved {
		return c.held
	}
	return top
}

// propose sets the climber's next step and returns its slope, or 0 if none helps.
func (c *climber) propose() (slope float64) {
	if c.above < len(c.frontier) {
		slope = c.consider(c.above, 0)
		// Curvature can only favour points nearer than the hull's next. Farther
		// ones matter when the step has to pay for a restart first.
		for i, before := c.hull, -1.0; i < len(c.frontier) && (slope == 0 || slope > before); i = c.frontier[i].Next {
			if i > c.above {
				before, slope = slope, c.consider(i, slope)
			}
			if c.at != c.held {
				break
			}
		}
	}
	return c.considerHeld(slope)
}

// proposeWithin is like propose, among the points that a budget holds.
func (c *climber) proposeWithin(budget job.Resources) (slope float64) {
	for i, limit := c.above, c.next.Cost; i < len(c.frontier) && c.frontier[i].Cost <= limit; i++ {
		if budget.Holds(c.frontier[i].Demand) {
			slope = c.consider(i, slope)
		}
	}
	if c.held != nil && budget.Holds(c.held.Demand) {
		return c.considerHeld(slope)
	}
	return slope
}

func (c *climber) consider(i int, slope float64) float64 {
	p := &c.frontier[i]
	value := c.worth(p.LogRate + c.logMoved)
	if s := (value - c.value) / (p.Cost - c.at.Cost); s > slope {
		c.next, c.nextValue, c.nextAbove = p, value, i+1
		return s
	}
	return slope
}

func (c *climber) considerHeld(slope float64) float64 {
	if c.held == nil || c.held.Cost <= c.at.Cost {
		return slope
	}
	if s := (c.heldValue - c.value) / (c.held.Cost - c.at.Cost); s >= slope && s > 0 {
		c.next, c.nextValue, c.nextAbove = c.held, c.heldValue, c.held.Next
		return s
	}
	return slope
}
