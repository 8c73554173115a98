package heuristic

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/policy"
)

var afsKnobs = []Knob{
	{Name: "hull", Default: 1, Values: onOrOff},                                                   // step over flat stretches of the frontier
	{Name: "guess", Values: onOrOff, Matters: lengthsUnknown},                                     // use AFS-L on guessed lengths
	{Name: "quantum", Default: 7200, Values: []float64{300, 1800, 7200}, Matters: lengthsUnknown}, // seconds
}

// afs is apathetic future share (Hwang et al., 2021): AFS-L if lengths are
// known, AFS-P if not. A unit is a step along a job's frontier.
type afs struct {
	ladder
	hull, guess bool
	quantum     float64
	walk        []contender
}

// A contender is a job that could take one more step.
type contender struct {
	job    *env.Job
	next   int
	time   float64 // remaining, at its present share
	u, v   float64 // the step's gain for its cost, relative to the speed before and after
	winner int     // of the walk up to here
}

func newAFS(c Constants, _ env.Objective) policy.Policy {
	return &afs{hull: c["hull"] > 0, guess: c["guess"] > 0, quantum: c["quantum"]}
}

func (a *afs) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	a.reset(obs)
	byLength := obs.LengthsKnown || a.guess
	order := func(j *env.Job) float64 { return j.TimeAt(j.Class.Frontier[0].Speed) }
	if !byLength {
		order = a.turn
	}
	for _, j := range obs.SortedBy(order) {
		a.move(plan, j, 0)
	}
	a.walk = a.walk[:0]
	for _, j := range obs.Jobs {
		if c, ok := a.contend(j, plan); ok {
			a.walk = append(a.walk, c)
		}
	}
	// Only the winner changes, so each walk goes on from where it stands.
	for from := 0; len(a.walk) > 0; {
		from = a.winner(from, byLength, math.Float64bits(obs.Now))
		j := a.walk[from].job
		a.move(plan, j, a.walk[from].next)
		if c, ok := a.contend(j, plan); ok {
			a.walk[from] = c
		} else if a.walk = slices.Delete(a.walk, from, from+1); plan.Free().GPUs == 0 && plan.Free().CPUs == obs.Capacity.CPUs {
			return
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

func (a *afs) contend(j *env.Job, plan *env.Plan) (contender, bool) {
	at, frontier := a.at[j.Index], j.Class.Frontier
	if at < 0 || at+1 == len(frontier) {
		return contender{}, false
	}
	p, next := &frontier[at], at+1
	budget := plan.Free().Add(p.Demand)
	if a.hull && budget.Holds(frontier[p.Next].Demand) {
		next = p.Next
	}
	q := &frontier[next]
	gain := (q.Speed - p.Speed) / (q.Cost - p.Cost)
	return contender{job: j, next: next, time: j.TimeAt(p.Speed), u: gain / p.Speed, v: gain / q.Speed}, budget.Holds(q.Demand)
}

func (a *afs) winner(from int, byLength bool, coin uint64) (winner int) {
	if from > 0 {
		winner = a.walk[from-1].winner
	}
	for i := from; i < len(a.walk); i++ {
		w, c := &a.walk[winner], &a.walk[i]
		switch {
		case c.v >= w.u: // whichever is shorter
			winner = i
		case w.v >= c.u:
		case byLength && c.time < w.time, !byLength && seed.Mix(coin, uint64(i))&1 == 0:
			winner = i
		}
		c.winner = winner
	}
	return winner
}
