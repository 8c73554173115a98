package allocate

import (
	"math"

	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
)

// A head start pays only where jobs take several steps each.
const headStartStepsPerJob = 2

// headStartMargin is how many times steeper than the last price a step must be to be taken
// in a head start. With a lower margin, more steps are taken and more head starts fail.
const headStartMargin = 1.7

// headStart takes, job by job, all the steps that are steeper than a cutoff, and enters each
// job's next step in the tournament. If all those steps fit, then the tournament would have
// taken just the same ones before any other, only more slowly. The cutoff is guessed from
// the last allocation, since one round is much like the next.
//
// headStart reports whether it succeeded. If not, it leaves free as it was.
func (a *Allocator) headStart(jobs []Job, free []job.Resources) bool {
	if a.steps < headStartStepsPerJob*len(jobs) || len(free) > 1 {
		return false
	}
	cutoff := tourney.Cut(a.price * headStartMargin)
	a.steepest.Reset(len(jobs))
	a.firstSteps.Reset()
	a.steps = 0

	// A step can lower a job's demand for one resource. In whatever order the jobs take
	// their steps, at least leastFree stays free. The head start fails if that is less than needed.
	finallyFree := free[0]
	leastFree := free[0]
	needed := a.MinFree
	for i := range jobs {
		j := &jobs[i]
		j.start()
		first := j.at.Demand
		most := first
		if a.KeepOrder {
			if slope := j.propose(free); slope > 0 && j.weigh(slope) >= cutoff {
				a.firstSteps.Enter(i, j.weigh(slope))
			}
		}
		if j.search == Exhaustive {
			if !j.leap(cutoff) {
				return false
			}
			a.steps += int(j.at.index) // This is only an estimate.
			most = j.mostDemandSoFar()
		}
		for slope := j.propose(free); slope > 0; slope = j.propose(free) {
			if weighted := j.weigh(slope); weighted < cutoff {
				a.steepest.Enter(i, weighted)
				if j.search == Exhaustive {
					// Such a job proposes only what fits, so it must have had room for this step.
					needed = larger(needed, j.next.Demand.Sub(j.at.Demand))
				}
				break
			}
			j.at = j.next
			a.steps++
			most = larger(most, j.at.Demand)
		}
		finallyFree = finallyFree.Add(first).Sub(j.at.Demand)
		leastFree = leastFree.Add(first).Sub(most)
		if !leastFree.Holds(needed) {
			return false
		}
	}
	free[0] = finallyFree
	a.order = a.firstSteps.AppendWinners(a.order)
	return true
}

// leap takes at once all the steps of an [Exhaustive] job that are steeper than a cutoff. At the price
// cutoff / Weight, those steps end at the option with the greatest
//
//	surplus = Value - price * Cost
//
// It reports false if the job is too unusual for that rule, or if rounding errors could decide between two options.
func (j *Job) leap(cutoff float64) bool {
	price := cutoff / j.Weight
	best := 0
	greatest, second := math.Inf(-1), math.Inf(-1)
	for i := range j.entries {
		e := &j.entries[i]
		if surplus := e.Value - price*e.Cost; surplus > greatest {
			best = i
			second = greatest
			greatest = surplus
		} else if surplus > second {
			second = surplus
		}
	}
	from, to := j.at, &j.entries[best]
	j.at = to
	isPlain := j.held.Cost == 0 && j.Discount == 0 && (to == from || to.Cost > from.Cost)
	return isPlain && greatest-second > tolerance*(math.Abs(to.Value)+price*to.Cost)
}

// mostDemandSoFar returns the largest demand for each resource among the options that cost no more than the job's.
func (j *Job) mostDemandSoFar() (most job.Resources) {
	for i := range j.entries {
		if e := &j.entries[i]; e.Cost <= j.at.Cost {
			most = larger(most, e.Demand)
		}
	}
	return most
}

// larger returns the larger of two demands for each resource.
func larger(a, b job.Resources) job.Resources {
	return job.Resources{CPUs: max(a.CPUs, b.CPUs), GPUs: max(a.GPUs, b.GPUs)}
}

// notePrice keeps the slope of the steepest step as the price, unless the allocation has one already.
func (a *Allocator) notePrice() {
	if a.price == 0 {
		a.price = a.steepest.HighScore()
	}
}
