package allocate

import (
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
	if a.price == 0 || a.steps < headStartStepsPerJob*len(jobs) || a.KeepOrder || len(free) > 1 {
		return false
	}
	cutoff := tourney.Cut(a.price * headStartMargin)
	a.steepest.Reset(len(jobs))
	a.steps = 0

	// A step can lower a job's demand for one resource. In whatever order the jobs take
	// their steps, at least leastFree stays free.
	finallyFree := free[0]
	leastFree := free[0]
	for i := range jobs {
		j := &jobs[i]
		j.start()
		if j.search == Exhaustive {
			return false // This job's steps depend on what the other jobs leave.
		}
		first := j.at.Demand
		most := first
		for slope := j.propose(free); slope > 0; slope = j.propose(free) {
			if weighted := j.weigh(slope); weighted < cutoff {
				a.steepest.Enter(i, weighted)
				break
			}
			j.at = j.next
			a.steps++
			most.CPUs = max(most.CPUs, j.at.Demand.CPUs)
			most.GPUs = max(most.GPUs, j.at.Demand.GPUs)
		}
		finallyFree = finallyFree.Add(first).Sub(j.at.Demand)
		leastFree = leastFree.Add(first).Sub(most)
		if !leastFree.Holds(a.MinFree) {
			return false
		}
	}
	free[0] = finallyFree
	return true
}

// notePrice keeps the slope of the steepest step as the price, unless the allocation has one already.
func (a *Allocator) notePrice() {
	if a.price == 0 {
		a.price = a.steepest.HighScore()
	}
}
