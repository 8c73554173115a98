package env_test

import (
	"errors"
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

// playAnyPolicy plays a case under a drawn policy, and checks that no node was over capacity and that
// every job did just its work. It returns the allocations on which jobs made progress.
func playAnyPolicy(r *rapid.T, c policytest.Case) ([]env.Result, []env.Allocation) {
	policies := []policy.Func{heuristic.SRTF, policytest.Random(rapid.Uint64().Draw(r, "policy's key"))}
	results, allocations, err := c.Play(rapid.SampledFrom(policies).Draw(r, "policy"))
	if err = errors.Join(err, c.CheckCapacity(allocations)); err != nil {
		r.Fatal(err)
	}
	allocations = slices.DeleteFunc(allocations, func(a env.Allocation) bool {
		j := c.Jobs[a.Job]
		shape := a.Placement.Shape()
		tooFew := j.Terms.Elasticity != job.Elastic && shape != j.Class.Request.Shape && j.Class.Request.Holds(shape)
		return tooFew || !j.Class.Allows(shape)
	})
	if err := c.CheckWork(results, allocations); err != nil {
		r.Fatal(err)
	}
	return results, allocations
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
		_, allocations := playAnyPolicy(r, c)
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

// Short jobs keep the cluster full, and the policy always prefers them.
func TestAnOverdueJobGetsATurn(t *testing.T) {
	const day = 86400
	records := []job.Record{record(0, 6000, 1)}
	for submit := 0.0; submit < 3*day; submit += 600 {
		records = append(records, record(submit, 600, 8))
	}
	c := newCase(small, records...)
	c.Config.MaxWait = day
	results, allocations := play(t, c, heuristic.SRTF)
	turns := allocationsOf(0, allocations)
	if len(turns) != 2 || turns[0].Start != day || turns[0].End-turns[0].Start < 3600 || results[0].LongestWait > day {
		t.Errorf("the long job ran in %+v, and its result is %+v", turns, results[0])
	}
}

func TestAnOverdueJobTakesRoomFromAnEarlierOne(t *testing.T) {
	c := newCase(small, record(0, 500_000, 2), record(60, 600, 1))
	c.Config.MaxWait = 3600
	results, _ := play(t, c, greedy)
	if results[1].LongestWait != 3600 || results[0].Wait != 0 {
		t.Errorf("the jobs waited for %g and %g s, want 0 and 3600", results[0].Wait, results[1].LongestWait)
	}
}

func TestAnOverdueJobStopsNoJobInAnotherPool(t *testing.T) {
	node := job.Cluster{Nodes: 1, Node: job.Resources{CPUs: 8, GPUs: 4}}
	c := policytest.Case{Config: small, Sizer: job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin()}}
	c.Config.Pools = []env.Pool{{GPUType: "a", Cluster: node}, {GPUType: "b", Cluster: node}}
	c.Config.MaxWait = 600
	c.Sizer.Pools = c.Config.Pools
	for i, gpuType := range []string{"a", "a", "b"} {
		r := record(60*float64(i), 10_000, 4)
		r.GPUType = gpuType
		r.Elasticity = job.Pinned
		c.Jobs = append(c.Jobs, fixture.Must(c.Sizer.Size(&r)))
	}
	c.Jobs[2].Terms.Elasticity = job.Rigid
	if results, _ := play(t, c, heuristic.SRTF); results[2].Wait != 0 || results[1].Start < 10_000 {
		t.Errorf("the results are %+v", results)
	}
}

func TestWeightsOrderJobs(t *testing.T) {
	for _, name := range []string{"srtf", heuristic.Tuned} {
		c := newCase(small, record(0, 3000, 8), record(0, 6000, 8))
		c.Config.Measure = env.Weighted
		c.Jobs[1].Terms.Weight = 100
		results, _ := play(t, c, fixture.Must(heuristic.Find(name)).New(nil, 0).Decide)
		if results[1].Finish > results[0].Finish {
			t.Errorf("under %s, the heavier job finishes last", name)
		}
		want := (results[0].JCT() + 100*results[1].JCT()) / 2
		fixture.Near(t, "the score", env.Score(c.Config.Objective(), results), want, 1e-12)
	}
}

// A large job is overdue, and must wait for a pinned one. Later jobs use the idle GPUs, unless they are pinned too.
func TestAnOverdueJobLeavesNoGPUsIdleBesidePinnedJobs(t *testing.T) {
	c := newCase(small, record(0, 10_000, 1), record(60, 600, 8), record(3000, 20_000, 1), record(3000, 600, 1))
	c.Config.MaxWait = 600
	for i, elasticity := range []job.Elasticity{job.Pinned, job.Rigid, job.Pinned, job.Rigid} {
		c.Jobs[i].Terms.Elasticity = elasticity
	}
	results, _ := play(t, c, heuristic.SRTF)
	if results[1].Start != 10_080 || results[2].Start < 10_080 || results[3].Wait != 0 {
		t.Errorf("the results are %+v", results)
	}
}
