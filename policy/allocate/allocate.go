// Package allocate divides pools of resources among jobs, so that the sum of the
// jobs' values is high.
//
// Each job has a [Menu] of options and ends with exactly one, so it runs within one
// pool. A job starts at the first option of its menu, which is usually to have
// nothing. A step takes a job to an option of more value, and its slope is
//
//	weight * (rise in value) / (rise in cost)
//
// The [Allocator] takes the steepest step that the pools can afford, again and
// again, until no step is left. A step within a pool must raise the cost. A step to
// another pool need not, and is steeper than any other if it does not. Of steps
// whose slopes agree to about nine digits, the earliest job's is taken first.
//
// # How good the result is
//
// The problem is a multiple-choice knapsack, for which no fast exact method is
// known. Suppose that jobs start with nothing, that an option's cost is its number of
// GPUs, that only GPUs are scarce, and that value rises with cost within a pool.
//
//   - With one pool, concave values and steps of one GPU, the result is optimal.
//   - With one pool and any values, the result falls short by at most the weighted
//     value of one option. Until a step is first refused, the steps are those that
//     solve the linear relaxation, which is completed by a fraction of that step.
//   - With several pools, the optimum is at most 1 + C/(C-D+1) times the result, where
//     C is the smallest pool and D is the largest option. That is twice the result if
//     options are small, as for greedy matching. The reason is that an option which a
//     job misses was refused by a pool that steeper steps had nearly filled.
package allocate

import (
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
)

// An Allocator takes the steepest affordable step until none is left. The zero value
// is ready to use. An Allocator reuses its memory, so it serves one goroutine.
type Allocator struct {
	// MinFree ends an allocation as soon as no pool has this much free. If every step
	// needs a GPU, then setting one GPU saves time and changes no result.
	MinFree job.Resources

	// KeepOrder makes an allocation record what [Allocator.Order] returns.
	KeepOrder bool

	steepest   tourney.Tree    // holds the slope of each job's next step
	firstSteps tourney.Ranking // holds the slope of each first step in a head start
	order      []int

	// These fields describe the last allocation. They only save time, and change no result.
	// See [Allocator.headStart].
	steps int     // About this many steps were taken.
	price float64 // This is the slope at which room first ran out, or 0 if it never did.
}

// Allocate chooses an option for each job, which [Job.Choice] then returns.
//
// The slice free says what each pool has to give, beyond the options at which the jobs
// start. Allocate leaves in free what remains. It panics if an option names a pool that
// free does not have.
func (a *Allocator) Allocate(jobs []Job, free []job.Resources) {
	a.order = a.order[:0]
	if !a.headStart(jobs, free) {
		a.steepest.Reset(len(jobs))
		a.steps = 0
		for i := range jobs {
			j := &jobs[i]
			j.start()
			if slope := j.propose(free); slope > 0 {
				a.steepest.Enter(i, j.weigh(slope))
			}
		}
	}
	a.steepest.Play()
	a.price = 0
	if anyHolds(free, a.MinFree) {
		a.takeSteps(jobs, free)
	}
}

// takeSteps lets the job with the steepest proposal take its step, if the step fits, and
// propose again. Training spends about a third of its time in this loop.
func (a *Allocator) takeSteps(jobs []Job, free []job.Resources) {
	for i := a.steepest.Winner(); i >= 0; i = a.steepest.Winner() {
		j := &jobs[i]
		from, to := j.at, j.next
		var slope float64
		if budget := j.budget(free, to.Pool); budget.Holds(to.Demand) {
			remaining := budget.Sub(to.Demand)
			free[to.Pool] = remaining
			j.at = to
			a.steps++
			if a.KeepOrder && from.index == 0 {
				a.order = append(a.order, i)
			}
			if from.Pool != to.Pool {
				a.release(jobs, free, &from.Option)
			}
			if !remaining.Holds(a.MinFree) && !anyHolds(free, a.MinFree) {
				a.notePrice()
				return
			}
			slope = j.propose(free)
		} else {
			a.notePrice()
			slope = j.proposeAnother(free)
		}
		if slope > 0 {
			a.steepest.SetHighWins(i, j.weigh(slope))
		} else {
			a.steepest.Remove(i)
		}
	}
}

// Order returns the indexes of the jobs that took a step in the last allocation, in the
// order of their first steps. It needs KeepOrder. The slice is valid until the next allocation.
func (a *Allocator) Order() []int { return a.order }

// release frees the option of a job that has left for another pool. The jobs that were
// refused a step for lack of room in the option's pool then propose again.
func (a *Allocator) release(jobs []Job, free []job.Resources, left *Option) {
	if left.isNothing() {
		return
	}
	free[left.Pool] = free[left.Pool].Add(left.Demand)
	for i := range jobs {
		j := &jobs[i]
		if !j.refusedBy.has(left.Pool) {
			continue
		}
		j.refusedBy = 0
		if slope := j.propose(free); slope > 0 {
			a.steepest.SetHighWins(i, j.weigh(slope))
		}
	}
}

// anyHolds reports whether some pool holds a demand.
func anyHolds(free []job.Resources, demand job.Resources) bool {
	for _, pool := range free {
		if pool.Holds(demand) {
			return true
		}
	}
	return false
}

// A poolSet is a set of pools. Pools that are 64 apart share a bit, which at worst
// makes a job propose the same step again.
type poolSet uint64

func (s *poolSet) add(pool int) {
	*s |= 1 << (uint(pool) % 64)
}

func (s *poolSet) has(pool int) bool {
	return *s&(1<<(uint(pool)%64)) != 0
}
