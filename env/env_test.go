package env_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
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

var small = env.Config{Nodes: 2, GPUsPerNode: 4, CPUsPerNode: 8, Slot: 60, Restart: 30, Hold: 10}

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

func TestTruncationChargesUnfinishedJobs(t *testing.T) {
	c := newCase(small, record(0, 500, 1))
	e := env.New(c.Config)
	e.Reset(c.Jobs)
	var step env.Step
	for !step.Done() {
		step = fixture.Must(e.Step())
	}
	if r := e.Results()[0]; step.Terminated || r.Finished || r.JCT() < 60_000+500 {
		t.Errorf("an idle policy ended with %+v and %+v", step, r)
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

// wild asks for random shapes, some on named nodes, and changes its mind now and then.
func wild(key uint64) policy.Func {
	return func(obs *env.Observation, plan *env.Plan) {
		rng := seed.Rand(key, uint64(obs.Now/300))
		for _, i := range rng.Perm(len(obs.Jobs)) {
			j := obs.Jobs[i]
			switch s := j.Class.Min.Add(job.Shape{Workers: rng.IntN(6), PS: rng.IntN(4) * j.Class.Min.PS}); rng.IntN(4) {
			case 0:
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), s)
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), job.Shape{Workers: 1})
			case 1:
				plan.Grant(j, j.Class.Min)
			default:
				plan.Grant(j, s)
			}
		}
	}
}

func TestCapacityAndWorkUnderAnyPolicy(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		c.Config.MaxWait = job.Seconds(rapid.SampledFrom([]int{0, 400}).Draw(r, "max-wait"))
		results, allocations, err := c.Play(wild(key))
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
		results, allocations, err := c.Play(rapid.SampledFrom([]policy.Func{heuristic.SRTF, wild(key)}).Draw(r, "policy"))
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
	for o, want := range map[env.Objective]float64{
		{Measure: "jct"}: 200, {Measure: "jct", GPUPrice: 10}: 205, {Measure: "slowdown"}: 1.5, {Measure: "p99"}: 300, {Measure: "makespan", GPUPrice: 10}: 315,
	} {
		fixture.Near(t, fmt.Sprint(o), o.Score(results), want, 1e-12)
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
