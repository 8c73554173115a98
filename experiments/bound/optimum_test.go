package bound_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments/bound"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

// An exactSearch tries every allocation of one node's GPUs in every slot, by branch and bound.
type exactSearch struct {
	config env.Config
	jobs   []job.Job
	best   float64 // best is the least total JCT so far.
}

// A searchState is the state of the jobs at a slot boundary.
type searchState struct {
	now      float64
	totalJCT float64   // totalJCT is the sum over the jobs that have finished.
	left     []float64 // left holds each job's remaining work.
	gpus     []int     // gpus holds each job's GPUs in the slot before.
}

func (s searchState) clone() searchState {
	s.left = slices.Clone(s.left)
	s.gpus = slices.Clone(s.gpus)
	return s
}

// optimum returns the least mean JCT of some jobs on one node.
func optimum(c env.Config, jobs []job.Job) float64 {
	start := searchState{gpus: make([]int, len(jobs))}
	for _, j := range jobs {
		start.left = append(start.left, j.Work)
	}
	// A limit on the total JCT keeps the search from idling for ever.
	for limit := 100.0; ; limit *= 2 {
		search := exactSearch{config: c, jobs: jobs, best: limit}
		search.fromBoundary(start)
		if search.best < limit {
			return search.best / float64(len(jobs))
		}
	}
}

// fromBoundary searches on from a state, unless the state cannot lead to a better schedule.
func (e *exactSearch) fromBoundary(s searchState) {
	least := s.totalJCT
	for i, j := range e.jobs {
		if s.left[i] > 0 {
			least += max(s.now-j.Submit, 0) + s.left[i]/j.Class.Peak().Speed
		}
	}
	allFinished := least == s.totalJCT
	if allFinished || least >= e.best {
		e.best = min(e.best, least)
		return
	}
	e.allocate(s, 0, e.config.GPUsPerNode)
}

// allocate tries every way to give the free GPUs to job i and the jobs after it, for one slot.
func (e *exactSearch) allocate(s searchState, i, free int) {
	if i == len(e.jobs) {
		s.now += float64(e.config.Slot)
		e.fromBoundary(s)
		return
	}
	most := 0
	if s.left[i] > 0 && e.jobs[i].Submit <= s.now {
		most = free
	}
	for gpus := most; gpus >= 0; gpus-- {
		e.allocate(e.runSlot(s, i, gpus), i+1, free-gpus)
	}
}

// runSlot returns the state after job i has had some GPUs for one slot.
func (e *exactSearch) runSlot(s searchState, i, gpus int) searchState {
	next := s.clone()
	next.gpus[i] = gpus
	if gpus == 0 {
		return next
	}
	from := s.now
	if gpus != s.gpus[i] {
		from += float64(e.config.Restart)
	}
	speed := e.jobs[i].Class.Speed(job.Shape{Workers: gpus})
	next.left[i] -= (s.now + float64(e.config.Slot) - from) * speed
	if next.left[i] <= 0 {
		next.totalJCT += from + s.left[i]/speed - e.jobs[i].Submit
	}
	return next
}

// drawSmallCase draws a node of up to three GPUs, and three short jobs.
func drawSmallCase(r *rapid.T) (env.Config, []job.Job) {
	c := env.Config{
		Nodes:       1,
		GPUsPerNode: rapid.IntRange(1, 3).Draw(r, "GPUs"),
		CPUsPerNode: 1,
		Slot:        60,
		Restart:     job.Seconds(15 * rapid.IntRange(0, 1).Draw(r, "restart")),
		Hold:        1,
	}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	var jobs []job.Job
	submit := 0.0
	for range 3 {
		submit += float64(rapid.IntRange(0, 50).Draw(r, "gap"))
		record := &job.Record{
			ID:       fmt.Sprint(rapid.Byte().Draw(r, "curve")), // The id settles which curve is assumed.
			Submit:   submit,
			Duration: float64(rapid.IntRange(20, 170).Draw(r, "duration")),
			Request:  job.Shape{Workers: 1},
		}
		jobs = append(jobs, fixture.Must(sizer.Size(record)))
	}
	return c, jobs
}

func TestBelowTheOptimum(t *testing.T) {
	var sumOfBounds, sumOfOptima float64
	fixture.Property(t, func(r *rapid.T) {
		c, jobs := drawSmallCase(r)
		lower := bound.MeanJCT(c, jobs)
		best := optimum(c, jobs)
		if lower > best {
			r.Fatalf("the bound is %g, above the optimum of %g", lower, best)
		}
		sumOfBounds += lower
		sumOfOptima += best
	})
	if sumOfBounds < 0.75*sumOfOptima {
		t.Errorf("the bound is only %.0f%% of the optimum", 100*sumOfBounds/sumOfOptima)
	}
}
