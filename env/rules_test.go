package env_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

// playAnyPolicy plays a case under a drawn policy, and checks that no node was over capacity.
// It returns the allocations on which jobs made progress.
func playAnyPolicy(r *rapid.T, c policytest.Case) ([]env.Result, []env.Allocation) {
	policies := []policy.Func{heuristic.SRTF, policytest.Random(rapid.Uint64().Draw(r, "policy's key"))}
	results, allocations, err := c.Play(rapid.SampledFrom(policies).Draw(r, "policy"))
	if err = errors.Join(err, c.CheckCapacity(allocations)); err != nil {
		r.Fatal(err)
	}
	return results, slices.DeleteFunc(allocations, func(a env.Allocation) bool {
		j := c.Jobs[a.Job]
		shape := a.Placement.Shape()
		tooFew := j.Terms.Elasticity != job.Elastic && shape != j.Class.Request.Shape && j.Class.Request.Holds(shape)
		return tooFew || !j.Class.Allows(shape)
	})
}

func drawCase(r *rapid.T) policytest.Case {
	return policytest.NewCase(rapid.Uint64().Draw(r, "case"))
}

func TestMaxWait(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		c := drawCase(r)
		limit := rapid.SampledFrom([]float64{60, 150, 900}).Draw(r, "max-wait")
		c.Config.MaxWait = job.Seconds(limit)
		c.Config.RestartsPerDay = rapid.IntRange(0, 1).Draw(r, "restarts-per-day")
		results, allocations := playAnyPolicy(r, c)
		if err := c.CheckWork(results, allocations); err != nil {
			r.Fatal(err)
		}
		for i := range c.Jobs {
			parked := results[i].Submit
			for _, own := range allocationsOf(i, allocations) {
				for _, later := range allocations {
					if later.Job > i && max(later.Start, parked+limit) < min(later.End, own.Start) {
						r.Fatalf("job %d was parked from %g to %g during %+v", i, parked, own.Start, later)
					}
				}
				parked = own.End
			}
		}
	})
}

func TestRigidAndPinnedJobs(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		c := drawCase(r)
		c.Config.MaxWait = rapid.SampledFrom([]job.Seconds{0, 400}).Draw(r, "max-wait")
		for i := range c.Jobs {
			c.Jobs[i].Terms.Elasticity = job.Elasticity(i % 3)
		}
		results, allocations := playAnyPolicy(r, c)
		for i, j := range c.Jobs {
			held := allocationsOf(i, allocations)
			if j.Terms.Elasticity == job.Pinned && (len(held) != 1 || results[i].Restarts != 0) {
				r.Fatalf("the pinned job %d held %+v", i, held)
			}
			for _, a := range held {
				if j.Terms.Elasticity != job.Elastic && a.Placement.Shape() != j.Class.Request.Shape {
					r.Fatalf("job %d asked for %v and held %+v", i, j.Class.Request.Shape, a)
				}
			}
		}
	})
}

func TestRestartBudget(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		c := drawCase(r)
		limit := rapid.IntRange(1, 3).Draw(r, "restarts-per-day")
		c.Config.RestartsPerDay = limit
		results, allocations := playAnyPolicy(r, c)
		if err := c.CheckWork(results, allocations); err != nil {
			r.Fatal(err)
		}
		for i := range c.Jobs {
			restarts := allocationsOf(i, allocations)[1:]
			for k := limit; k < len(restarts); k++ {
				if restarts[k].Start-restarts[k-limit].Start < 86400 {
					r.Fatalf("job %d was restarted too often: %+v", i, restarts)
				}
			}
		}
	})
}

func TestRestartsComeBackAfterADay(t *testing.T) {
	config := small
	config.RestartsPerDay = 2
	_, allocations := play(t, newCase(config, record(0, 200_000, 2)), func(obs *env.Observation, plan *env.Plan) {
		plan.Grant(obs.Jobs[0], job.Shape{Workers: 2 + obs.Jobs[0].Starts%2})
	})
	var starts []float64
	for _, a := range allocations[:5] {
		starts = append(starts, a.Start)
	}
	if want := []float64{0, 600, 1200, 87_000, 87_600}; !slices.Equal(starts, want) {
		t.Errorf("the job started at %v, want %v", starts, want)
	}
}

func TestTimeLimitEndsAJob(t *testing.T) {
	c := newCase(small, record(0, 5000, 2))
	c.Jobs[0].Terms.TimeLimit = 1000
	results, _ := play(t, c, heuristic.FIFO)
	fixture.Near(t, "the JCT", results[0].JCT(), 30+1000, 1e-9)
}

// greedy gives each job in turn as many workers as the plan accepts.
func greedy(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.Jobs {
		for _, point := range j.Class.Frontier {
			plan.Grant(j, point.Shape)
		}
	}
}

func TestBorrowedGPUsAreGivenBack(t *testing.T) {
	c := newCase(small, record(0, 50_000, 2), record(1200, 600, 4))
	c.Config.Quotas = map[string]int{"a": 2, "b": 4}
	c.Jobs[0].Terms.Account = "a"
	c.Jobs[1].Terms.Account = "b"
	results, allocations := play(t, c, greedy)
	var workers []int
	for _, a := range allocationsOf(0, allocations) {
		workers = append(workers, a.Placement.Shape().Workers)
	}
	if !slices.Equal(workers, []int{8, 4, 8}) || results[1].Start != 1200 {
		t.Errorf("the borrower had %v workers, and the lender started at %g", workers, results[1].Start)
	}
}

func TestAccountsThatMustBorrowDoNotBlockEachOther(t *testing.T) {
	c := newCase(small, record(0, 600, 8), record(0, 600, 8))
	c.Config.Quotas = map[string]int{"0": 4, "1": 4}
	for i := range c.Jobs {
		c.Jobs[i].Terms = job.Terms{Account: fmt.Sprint(i), Elasticity: job.Rigid}
	}
	results, _ := play(t, c, greedy)
	if !results[1].Finished || results[1].Start != 660 {
		t.Errorf("the second job's result is %+v", results[1])
	}
}
