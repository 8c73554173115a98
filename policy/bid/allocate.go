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

// A job that has used the share u of its restarts for the day counts the rate that it holds 2**(budgetInertia*u) times.
const budgetInertia = 2

// An Allocator turns bids into a plan. It values each job's frontier by the job's bid,
// and then takes the steepest affordable step until no step helps, with package [allocate].
// If there are several pools, it first chooses a pool for each job.
type Allocator struct {
	classes   classCache
	allocator allocate.Allocator
	claims    []allocate.Job // one for each job that is being allocated
	pools     poolChooser

	appraisals []Appraisal // This is nil unless a decision is being explained.
}

// Allocate fills an empty plan from a bid for each of the observation's jobs.
func (a *Allocator) Allocate(obs *env.Observation, bids []Bid, plan *env.Plan) {
	a.allocate(obs, bids, a.classes.findEach(obs.Jobs), plan)
}

// allocate is like Allocate, for a caller that has already found each job's preferred class.
func (a *Allocator) allocate(obs *env.Observation, bids []Bid, classes []*cachedClass, plan *env.Plan) {
	for i := range a.appraisals {
		a.appraisals[i].Bid = bids[i]
	}
	if len(obs.Pools) > 1 {
		a.allocatePools(obs, bids, classes, plan)
		return
	}
	a.allocatePool(obs, &bidders{jobs: obs.Jobs, bids: bids, classes: classes}, obs.Capacity, plan)
}

// The bidders of a pool are some jobs, with the bid and the class that each job has in that pool.
type bidders struct {
	jobs    []*env.Job
	bids    []Bid
	classes []*cachedClass
}

// allocatePool shares out what is free in one pool.
func (a *Allocator) allocatePool(obs *env.Observation, b *bidders, free job.Resources, plan *env.Plan) {
	a.claims = scratch.Grow(a.claims, len(b.jobs))
	perSlot := 1 / obs.Slot
	needCPUs := 0 // the number of jobs that cannot run without CPUs
	for i, j := range b.jobs {
		class, claim := b.classes[i], &a.claims[i]
		applyBid(claim, j, &b.bids[i], class, logRestart(j, obs))
		claim.Enough = 1
		if obs.LengthsKnown {
			claim.Enough = class.peakTime(j) * perSlot // This rate finishes the job within the slot.
		}
		needCPUs += min(class.leastCPUs, 1)
	}

	allFit := bestOptionsFit(a.claims, free)
	if !allFit {
		a.allocator.MinFree = neededByAll(len(b.jobs), needCPUs)
		a.allocator.Allocate(a.claims, []job.Resources{free})
	}
	for i, j := range b.jobs {
		claim := &a.claims[i]
		var choice int
		if allFit {
			choice, _ = bestOption(claim)
		} else {
			choice = claim.Choice()
		}
		grant(plan, j, b.classes[i], choice)
		if a.appraisals != nil {
			a.appraise(j, b.classes[i], claim, choice)
		}
	}
}

// neededByAll returns the resource without which no job can grow, given how many of the jobs need CPUs.
func neededByAll(jobs, needCPUs int) job.Resources {
	switch needCPUs {
	case 0:
		return job.Resources{GPUs: 1}
	case jobs:
		return job.Resources{CPUs: 1}
	}
	return job.Resources{}
}

// logRestart returns the logarithm to base 2 of a restart's penalty, at an inertia of 1.
func logRestart(j *env.Job, obs *env.Observation) float64 {
	return -math.Log2E * j.Restart / obs.Slot
}

// grant gives a job the shape of a choice from the menu of one of its classes.
func grant(plan *env.Plan, j *env.Job, class *cachedClass, choice int) {
	switch {
	case choice == allocate.Held:
		plan.Grant(j, j.Held.Shape)
	case choice == 0:
	case class.pool == j.Pool:
		plan.Grant(j, class.frontier[choice-1].Shape)
	default:
		plan.GrantConfiguration(j, job.Configuration{Shape: class.frontier[choice-1].Shape, Pool: class.pool})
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
	logPenalty := b.logPenalty(logRestart)
	last := lastWorthItsPrice(class.frontier, b)

	claim.Menu = &class.menu(level).Menu
	claim.Limit = last + 2 // The menu has the option of nothing, and then points 0 to last.
	claim.Weight = approx.Exp2(b.LogWeight + curvature*logPenalty)
	claim.Discount = finishDiscount
	claim.Held.Cost = 0
	if !j.Running() || j.Pool != class.pool {
		return
	}

	// A job that has no restarts left is frozen at whatever size it has. So the fewer are left, the dearer each is.
	logPenalty -= budgetInertia * j.RestartsUsed

	// A job that holds more than is worth its price may keep that only if shrinking would
	// not pay for the restart.
	held, top := &j.Held, &class.frontier[last]
	if held.Cost > top.Cost && held.Rate*b.expense(top) < approx.Exp2(logPenalty)*top.Rate*b.expense(held) {
		return
	}
	claim.Held.Demand = held.Demand
	claim.Held.Cost = held.Cost
	claim.Held.Rate = held.Rate
	logWorth := curvature*(held.LogRate-logPenalty) + class.logShortfall(held.LogRate, curvature)
	claim.Held.Value = approx.Exp2(logWorth) / curvature
}

// logPenalty returns the logarithm to base 2 of the factor by which a restart multiplies a rate.
func (b *Bid) logPenalty(logRestart float64) float64 {
	if logPenalty := b.Inertia * logRestart; logPenalty > minLogPenalty {
		return logPenalty
	}
	return minLogPenalty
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
