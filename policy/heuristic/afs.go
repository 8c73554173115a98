package heuristic

import (
	"cmp"
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/policy"
)

var afsKnobs = []Knob{
	{Name: hullKnob, Default: 1, Values: onOrOff},
	// AFS-L runs on guessed lengths, in place of AFS-P.
	{Name: "guess", Values: onOrOff, Matters: lengthsUnknown},
	// When not all jobs fit, AFS-P lets them take turns of this many seconds.
	{Name: "quantum", Default: 7200, Values: []float64{60, 300, 1800, 7200, 28800, 172800}, Matters: lengthsUnknown},
	thriftyKnob,
}

// yieldShare is the share at the start of each later quantum in which a running job can
// lose its turn. Rounds do not fall exactly on the ends of quanta.
const yieldShare = 0.1

// afs is apathetic future share (Hwang et al., 2021): AFS-L if lengths are known, and AFS-P
// if not. Each job gets a first unit, and the further units go out one at a time. Of two
// jobs, the one that would finish sooner gets the unit, unless
//
//	longer job's gain / its speed with the unit >= shorter job's gain / its speed without the unit
//
// AFS-P cannot tell which job would finish sooner, and picks one at random.
//
// A unit here is a step along a job's frontier, and its gain is the rise in speed over the
// rise in cost. Jobs are compared in pairs up a binary tree, and not one after the other,
// so that handing out a unit takes log n comparisons.
type afs struct {
	positions
	hull    bool
	guess   bool
	quantum float64

	// The remaining fields are the state of a round.
	byLength  bool       // whether the rule is AFS-L
	randomKey uint64     // AFS-P's random choices derive from this, so that they can be repeated
	steps     []afsStep  // each job's next step
	winners   []*afsStep // element i is the winner of elements 2i and 2i+1; the second half is the jobs
}

// An afsStep is the step that a job could take next.
type afsStep struct {
	job           *env.Job
	point         int     // the index of the frontier point that the step leads to
	remainingTime float64 // without the step
	gainBefore    float64 // the step's gain over the speed without the step
	gainAfter     float64 // the step's gain over the speed with the step
}

func newAFS(c Constants, _ float64) policy.Policy {
	return &afs{
		positions: newPositions(c),
		hull:      c.on(hullKnob),
		guess:     c.on("guess"),
		quantum:   c["quantum"],
	}
}

func (a *afs) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	a.reset(obs)
	a.byLength = obs.LengthsKnown || a.guess
	a.randomKey = math.Float64bits(obs.Now)
	order := a.turn
	if a.byLength {
		order = a.timeAtFirstPoint
	}
	for _, j := range obs.SortedBy(order) {
		a.start(plan, j)
	}
	a.handOutUnits(obs.Jobs, plan)
}

// handOutUnits gives a unit to the winner of all comparisons, until no job can take one.
func (a *afs) handOutUnits(jobs []*env.Job, plan *env.Plan) {
	n := len(jobs)
	a.steps = scratch.Grow(a.steps, n)
	a.winners = scratch.Grow(a.winners, 2*n)
	for i, j := range jobs {
		a.winners[n+i] = a.nextStep(j, plan)
	}
	for i := n - 1; i > 0; i-- {
		a.winners[i] = a.winner(a.winners[2*i], a.winners[2*i+1])
	}
	for a.winners[1] != nil {
		j := a.winners[1].job
		a.move(plan, j, a.winners[1].point)
		a.winners[n+j.Index] = a.nextStep(j, plan)
		for i := (n + j.Index) / 2; i > 0; i /= 2 {
			a.winners[i] = a.winner(a.winners[2*i], a.winners[2*i+1])
		}
	}
}

// timeAtFirstPoint is the order in which AFS-L starts jobs.
func (a *afs) timeAtFirstPoint(j *env.Job) float64 {
	return j.TimeAt(j.Class.Frontier[a.first(j)].Speed)
}

// turn is the order in which AFS-P starts jobs. A running job keeps its place until its
// quantum ends, and then the jobs that have used the fewest quanta go first.
func (a *afs) turn(j *env.Job) float64 {
	quanta, part := math.Modf(j.RunTime / a.quantum)
	if j.Running() && (quanta == 0 || part > yieldShare) {
		return -1
	}
	return quanta
}

// nextStep returns a job's next step, or nil if the job has none that fits.
func (a *afs) nextStep(j *env.Job, plan *env.Plan) *afsStep {
	at, frontier := a.at[j.Index], j.Class.Frontier
	if at == noPoint || at+1 == len(frontier) {
		return nil
	}
	from := &frontier[at]
	budget := plan.Free().Add(from.Demand)
	next := at + 1
	if a.hull && budget.Holds(frontier[from.Next].Demand) {
		next = from.Next
	}
	to := &frontier[next]
	if !budget.Holds(to.Demand) {
		return nil
	}
	gain := (to.Speed - from.Speed) / (to.Cost - from.Cost)
	a.steps[j.Index] = afsStep{
		job:           j,
		point:         next,
		remainingTime: j.TimeAt(from.Speed),
		gainBefore:    gain / from.Speed,
		gainAfter:     gain / to.Speed,
	}
	return &a.steps[j.Index]
}

// winner returns the step that the rule prefers. Either step may be nil.
func (a *afs) winner(first, second *afsStep) *afsStep {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	shorter, longer := first, second
	if a.secondIsShorter(first, second) {
		shorter, longer = second, first
	}
	if longer.gainAfter >= shorter.gainBefore {
		return longer
	}
	return shorter
}

// secondIsShorter reports whether the second step's job counts as the one that finishes sooner.
func (a *afs) secondIsShorter(first, second *afsStep) bool {
	if a.byLength {
		return second.remainingTime < first.remainingTime
	}
	return seed.Mix(a.randomKey, uint64(first.point+second.job.Index))&1 == 0
}
