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
	{Name: "hull", Default: 1, Values: onOrOff},                                                   // step over flat stretches of the frontier
	{Name: "guess", Values: onOrOff, Matters: lengthsUnknown},                                     // use AFS-L on guessed lengths
	{Name: "quantum", Default: 7200, Values: []float64{300, 1800, 7200}, Matters: lengthsUnknown}, // seconds
	thriftyKnob,
}

// afs is apathetic future share (Hwang et al., 2021): AFS-L if lengths are
// known, AFS-P if not. A unit is a step along a job's frontier. Jobs meet in a
// knockout, not one after the other, so that a unit costs log n pairings.
type afs struct {
	ladder
	hull, guess bool
	quantum     float64

	byLength   bool
	coin       uint64
	contenders []contender  // by job
	bracket    []*contender // entry i is the winner of 2i and 2i+1, and the jobs are its second half
}

// A contender is a job that could take one more step.
type contender struct {
	job  *env.Job
	next int
	time float64 // remaining, at its present share
	u, v float64 // the step's gain for its cost, relative to the speed before and after
}

func newAFS(c Constants, _ float64) policy.Policy {
	return &afs{ladder: newLadder(c), hull: c["hull"] > 0, guess: c["guess"] > 0, quantum: c["quantum"]}
}

func (a *afs) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	a.reset(obs)
	byLength := obs.LengthsKnown || a.guess
	order := func(j *env.Job) float64 { return j.TimeAt(j.Class.Frontier[a.first(j.Class)].Speed) }
	if !byLength {
		order = a.turn
	}
	for _, j := range obs.SortedBy(order) {
		a.start(plan, j)
	}
	n := len(obs.Jobs)
	a.byLength, a.coin, a.bracket, a.contenders = byLength, math.Float64bits(obs.Now), scratch.Grow(a.bracket, 2*n), scratch.Grow(a.contenders, n)
	for i, j := range obs.Jobs {
		a.bracket[n+i] = a.contend(j, plan)
	}
	for i := n - 1; i > 0; i-- {
		a.bracket[i] = a.winner(a.bracket[2*i], a.bracket[2*i+1])
	}
	for a.bracket[1] != nil {
		j := a.bracket[1].job
		a.move(plan, j, a.bracket[1].next)
		a.bracket[n+j.Index] = a.contend(j, plan)
		for i := (n + j.Index) / 2; i > 0; i /= 2 {
			a.bracket[i] = a.winner(a.bracket[2*i], a.bracket[2*i+1])
		}
	}
}

// turn shares time: a running job keeps its place until its quantum ends, and
// then those that have used fewest quanta go first.
func (a *afs) turn(j *env.Job) float64 {
	quanta, part := math.Modf(j.RunTime / a.quantum)
	if j.Running() && (quanta == 0 || part > 0.1) {
		return -1
	}
	return quanta
}

// contend returns a job's next step, or nil if it has none that fits.
func (a *afs) contend(j *env.Job, plan *env.Plan) *contender {
	at, frontier := a.at[j.Index], j.Class.Frontier
	if at < 0 || at+1 == len(frontier) {
		return nil
	}
	p, next := &frontier[at], at+1
	budget := plan.Free().Add(p.Demand)
	if a.hull && budget.Holds(frontier[p.Next].Demand) {
		next = p.Next
	}
	q := &frontier[next]
	if !budget.Holds(q.Demand) {
		return nil
	}
	gain := (q.Speed - p.Speed) / (q.Cost - p.Cost)
	a.contenders[j.Index] = contender{job: j, next: next, time: j.TimeAt(p.Speed), u: gain / p.Speed, v: gain / q.Speed}
	return &a.contenders[j.Index]
}

// winner is the rule: the shorter job wins, unless the longer gains clearly more.
// With no lengths, a coin decides which is shorter.
func (a *afs) winner(short, long *contender) *contender {
	if short == nil || long == nil {
		return cmp.Or(short, long)
	}
	if a.byLength && long.time < short.time || !a.byLength && seed.Mix(a.coin, uint64(short.next+long.job.Index))&1 == 0 {
		short, long = long, short
	}
	if long.v >= short.u {
		return long
	}
	return short
}
