package env_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
	"github.com/allot-sched/allot/traces"
)

func newCase(c env.Config, records ...job.Record) policytest.Case {
	z := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	return policytest.Case{Config: c, Sizer: z, Jobs: fixture.Must((&traces.Trace{Records: records}).Episode(&z)).Jobs}
}

func record(submit, duration float64, gpus int) job.Record {
	return job.Record{ID: fmt.Sprint(submit, "-", gpus), Model: "inception-bn-allreduce", Submit: submit, Duration: duration, Request: job.Shape{Workers: gpus}}
}

var small = env.Config{Nodes: 2, GPUsPerNode: 4, CPUsPerNode: 8, Slot: 60, Restart: 30, Hold: 10, Lengths: env.Known}

func Example() {
	c := newCase(small, record(10, 100, 8), record(20, 50, 1))
	e := env.New(c.Config)
	obs := e.Reset(c.Jobs)
	for done := false; !done; {
		heuristic.FIFO(obs, e.Plan())
		step, err := e.Step()
		done = err != nil || step.Done()
	}
	// The first job is seen at 60 s and loses 30 s to start. The second gets a GPU at the next boundary.
	for _, r := range e.Results() {
		fmt.Printf("start %.0f, finish %.0f, JCT %.0f\n", r.Start, r.Finish, r.JCT())
	}
	// Output:
	// start 60, finish 190, JCT 180
	// start 240, finish 320, JCT 300
}

func TestRoundsFollowEvents(t *testing.T) {
	c := newCase(small, record(0, 1500, 1), record(700, 10, 1), record(1e6, 10, 1))
	var times []float64
	e, reward := env.New(c.Config), 0.0
	obs := e.Reset(c.Jobs)
	for step := (env.Step{}); !step.Done(); reward += step.Reward {
		times = append(times, obs.Now)
		heuristic.FIFO(obs, e.Plan())
		step = fixture.Must(e.Step())
	}
	if want := []float64{0, 600, 720, 780, 1380, 1000020}; !slices.Equal(times, want) {
		t.Errorf("decided at %v, want %v", times, want)
	}
	fixture.Near(t, "the sum of rewards", -reward, 1530+60+60, 1e-9)
}

func TestTruncationRunsTheRestInOrder(t *testing.T) {
	c := newCase(small, record(0, 510, 8), record(1, 510, 8))
	e := env.New(c.Config)
	e.Reset(c.Jobs)
	step, reward := env.Step{}, 0.0
	for ; !step.Done(); reward += step.Reward {
		step = fixture.Must(e.Step())
	}
	first, second := e.Results()[0], e.Results()[1]
	if step.Terminated || first.Finished || second.Finished || first.Start < 60_000 {
		t.Errorf("an idle policy ended with %+v and %+v", step, e.Results())
	}
	fixture.Near(t, "the time between the finishes", second.Finish-first.Finish, 540, 1e-9)
	fixture.Near(t, "the sum of rewards", -reward, first.JCT()+second.JCT(), 1e-9)
}

func TestRestartsCannotGoOnForEver(t *testing.T) {
	config := small
	config.Restart, config.Hold = 299, 1
	c, rounds := newCase(config, record(0, 3000, 2)), 0
	results, _, err := c.Play(policy.Func(func(obs *env.Observation, plan *env.Plan) {
		rounds++
		plan.Grant(obs.Jobs[0], job.Shape{Workers: 2 + rounds%2})
	}))
	if fixture.Check(t, err); !results[0].Finished || results[0].JCT() > 3*3000 {
		t.Errorf("a policy that resizes in every round gave %+v", results[0])
	}
}

func TestJobsOverrunTheirStatedLengths(t *testing.T) {
	c := newCase(small, record(0, 6000, 1))
	c.Config.Restart = 0
	for misjudged, want := range map[float64][2]float64{-0.5: {3000, 2460}, 0.5: {9000, 3600}} {
		c.Jobs[0].Misjudged = misjudged
		var seen []float64
		_, _, err := c.Play(policy.Func(func(obs *env.Observation, plan *env.Plan) {
			seen = append(seen, math.Round(obs.Jobs[0].Remaining))
			heuristic.FIFO(obs, plan)
		}))
		if got := [2]float64{seen[0], seen[len(seen)-1]}; err != nil || got != want {
			t.Errorf("with an error of %g, the first and last estimates are %v, want %v", misjudged, got, want)
		}
	}
}

func TestScatteredJobIsRegrouped(t *testing.T) {
	c := newCase(small, record(0, 100, 3), record(1, 3000, 3), record(2, 3000, 2))
	c.Jobs[0].Submit = 1
	_, allocations, err := c.Play(policy.Func(heuristic.FIFO))
	fixture.Check(t, err)
	allocations = slices.DeleteFunc(allocations, func(a env.Allocation) bool { return a.Job != 2 })
	if len(allocations) != 2 || len(allocations[0].Placement) != 2 || len(allocations[1].Placement) != 1 {
		t.Errorf("the job held %v, want two nodes and then one", allocations)
	}
}

func TestGrantsThatDoNotFitAreRefused(t *testing.T) {
	c := newCase(small, record(0, 100, 1), record(0, 100, 2))
	e := env.New(c.Config)
	jobs, plan := e.Reset(c.Jobs).Jobs, e.Plan()
	got := []bool{
		plan.Grant(jobs[0], job.Shape{Workers: 9}), plan.Grant(jobs[0], job.Shape{Workers: 1, PS: 1}), plan.Grant(jobs[0], job.Shape{Workers: -1}),
		plan.GrantOn(jobs[1], 2, job.Shape{Workers: 1}), plan.GrantOn(jobs[1], 0, job.Shape{Workers: 5}),
		plan.GrantOn(jobs[1], 0, job.Shape{Workers: 3}), plan.Grant(jobs[0], job.Shape{Workers: 6}), plan.Grant(jobs[0], job.Shape{Workers: 5}),
	}
	if want := []bool{false, false, false, false, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("grants gave %v, want %v", got, want)
	}
}

func TestCapacityAndWorkUnderAnyPolicy(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		c.Config.MaxWait = job.Seconds(rapid.SampledFrom([]int{0, 400}).Draw(r, "max-wait"))
		results, allocations, err := c.Play(policytest.Random(key))
		for _, err := range []error{err, c.CheckCapacity(allocations), c.CheckWork(results, allocations)} {
			if err != nil {
				r.Fatal(err)
			}
		}
	})
}

func TestMaxWait(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		limit := rapid.SampledFrom([]float64{60, 150, 900}).Draw(r, "max-wait")
		c.Config.MaxWait = job.Seconds(limit)
		results, allocations, err := c.Play(rapid.SampledFrom([]policy.Func{heuristic.SRTF, policytest.Random(key)}).Draw(r, "policy"))
		if err != nil {
			r.Fatal(err)
		}
		allocations = slices.DeleteFunc(allocations, func(a env.Allocation) bool { return !c.Jobs[a.Job].Class.Allows(a.Placement.Shape()) })
		for i := range c.Jobs {
			parked := results[i].Submit
			for _, own := range allocations { // a job's own are in order of time
				if own.Job != i {
					continue
				}
				for _, later := range allocations {
					if later.Job > i && math.Max(later.Start, parked+limit) < math.Min(later.End, own.Start) {
						r.Fatalf("job %d was parked from %g to %g while job %d ran from %g to %g", i, parked, own.Start, later.Job, later.Start, later.End)
					}
				}
				parked = own.End
			}
		}
	})
}

func TestObjectives(t *testing.T) {
	results := []env.Result{{Submit: 10, Finish: 110, Alone: 50, GPUSeconds: 3600}, {Submit: 20, Finish: 320, Alone: 300}}
	for o, want := range map[env.Config]float64{
		{Measure: "jct"}: 200, {Measure: "jct", GPUPrice: 10}: 205, {Measure: "slowdown"}: 1.5, {Measure: "p99"}: 300, {Measure: "makespan", GPUPrice: 10}: 315,
	} {
		fixture.Near(t, fmt.Sprint(o), env.Score(o.Objective(), results), want, 1e-12)
	}
}

func TestErrorsChangeBeliefsOnly(t *testing.T) {
	c := policytest.NewCase(2)
	want, _, _ := c.Play(policy.Func(heuristic.FIFO))
	c.Sizer.LengthError, c.Sizer.SpeedError = 0.5, 0.3
	for i, j := range c.Jobs {
		c.Jobs[i] = fixture.Must(c.Sizer.Size(j.Record))
	}
	seen := env.New(c.Config).Reset(c.Jobs).Jobs[0]
	if truth := c.Jobs[0]; seen.Remaining == truth.Duration || seen.Class.Request.Speed == truth.Work/truth.Duration {
		t.Error("the policy sees the truth")
	}
	got, _, _ := c.Play(policy.Func(heuristic.FIFO))
	fixture.Near(t, "the first job's JCT under FIFO", got[0].JCT(), want[0].JCT(), 1e-9)
}
