package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

// finishDiscount is the share of its worth that more speed loses once a job would
// finish inside the slot.
const finishDiscount = 0.75

// minLogPenalty limits the logarithm of a restart's penalty, so that values stay finite.
const minLogPenalty = -64

// An Allocator turns bids into a plan. It values each job's frontier by the job's bid,
// and then takes the steepest affordable step until no step helps, with package [allocate].
type Allocator struct {
	classes   classCache
	allocator allocate.Allocator
	claims    []allocate.Job // one for each job of the observation
}

// Allocate fills an empty plan from a bid for each of the observation's jobs.
func (a *Allocator) Allocate(obs *env.Observation, bids []Bid, plan *env.Plan) {
	a.allocate(obs, bids, a.classes.findEach(obs.Jobs), plan)
}

// allocate is like Allocate, for a caller that has already found each job's class.
func (a *Allocator) allocate(obs *env.Observation, bids []Bid, classes []*cachedClass, plan *env.Plan) {
	a.claims = scratch.Grow(a.claims, len(obs.Jobs))
	perSlot := 1 / obs.Slot
	logRestart := -math.Log2E * obs.Restart / obs.Slot
	cpus := 0 // the CPUs that the jobs need at their smallest
	for i, j := range obs.Jobs {
		class, claim := classes[i], &a.claims[i]
		applyBid(claim, j, &bids[i], class, logRestart)
		claim.Enough = 1
		if obs.LengthsKnown {
			claim.Enough = env.PeakTime(j) * perSlot // This rate finishes the job within the slot.
		}
		cpus += class.leastCPUs
	}

	if bestOptionsFit(a.claims, obs.Capacity) {
		for i, j := range obs.Jobs {
			choice, _ := bestOption(&a.claims[i])
			grant(plan, j, choice)
		}
		return
	}

	// The allocation ends when the CPUs run out or, if no job needs CPUs, when the GPUs do.
	a.allocator.MinFree = job.Resources{GPUs: 1}
	if cpus > 0 {
		a.allocator.MinFree = job.Resources{CPUs: 1}
	}
	a.allocator.Allocate(a.claims, []job.Resources{obs.Capacity})
	for i, j := range obs.Jobs {
		grant(plan, j, a.claims[i].Choice())
	}
}

// grant gives a job the shape of a choice from its menu.
func grant(plan *env.Plan, j *env.Job, choice int) {
	if choice == allocate.Held {
		plan.Grant(j, j.Held.Shape)
	} else if choice > 0 {
		plan.Grant(j, j.Class.Frontier[choice-1].Shape)
	}
}

// applyBid sets a job's options and their values. A restart multiplies the rate of every
// option but the held one by
//
//	penalty = 2 ** (Inertia * logRestart)
//
// The menu is shared with other jobs, so the penalty goes into the job's weight instead,
// and the held option's value is raised to make up for that.
func applyBid(claim *allocate.Job, j *env.Job, b *Bid, class *cachedClass, logRestart float64) {
	level := curvatureLevel(b.Curvature)
	curvature := levelCurvature(level)
	logPenalty := b.Inertia * logRestart
	if logPenalty < minLogPenalty {
		logPenalty = minLogPenalty
	}
	last := lastWorthItsPrice(j.Class.Frontier, b)

	claim.Menu = class.menu(level)
	claim.Limit = last + 2 // The menu has the option of nothing, and then points 0 to last.
	claim.Weight = approx.Exp2(b.LogWeight + curvature*logPenalty)
	claim.Discount = finishDiscount
	claim.Held.Cost = 0
	if !j.Running() {
		return
	}

	// A job that holds more than is worth its price may keep that only if shrinking would
	// not pay for the restart.
	held, top := &j.Held, &j.Class.Frontier[last]
	if held.Cost > top.Cost && held.Rate*b.expense(top) < approx.Exp2(logPenalty)*top.Rate*b.expense(held) {
		return
	}
	claim.Held.Demand = held.Demand
	claim.Held.Cost = held.Cost
	claim.Held.Rate = held.Rate
	logWorth := curvature*(held.LogRate-logPenalty) + class.logShortfall(held.LogRate, curvature)
	claim.Held.Value = approx.Exp2(logWorth) / curvature
}

// expense returns what a second at a point costs, counted in seconds of the job's time.
func (b *Bid) expense(p *job.Point) float64 {
	return 1 + b.Price*float64(p.Demand.GPUs)
}

// lastWorthItsPrice returns the index of the frontier point with the most speed for its
// expense. That ratio has a single peak along the hull, so the search walks down to the peak.
func lastWorthItsPrice(frontier []job.Point, b *Bid) int {
	last := len(frontier) - 1
	for top := &frontier[last]; top.Previous >= 0; {
		below := &frontier[top.Previous]
		if below.Rate*b.expense(top) <= top.Rate*b.expense(below) {
			break
		}
		last = top.Previous
		top = below
	}
	return last
}

// bestOption returns the choice that a job values most, and the demand of that choice.
func bestOption(claim *allocate.Job) (choice int, demand job.Resources) {
	top := claim.Menu.Option(claim.Limit - 1)
	if claim.Held.Cost > 0 && claim.Held.Value >= top.Value {
		return allocate.Held, claim.Held.Demand
	}
	return claim.Limit - 1, top.Demand
}

// bestOptionsFit reports whether there is room for every job to have the option that it values most.
func bestOptionsFit(claims []allocate.Job, capacity job.Resources) bool {
	var wanted job.Resources
	for i := range claims {
		_, demand := bestOption(&claims[i])
		wanted = wanted.Add(demand)
		if !capacity.Holds(wanted) {
			return false
		}
	}
	return true
}
