package env_test

import (
	"errors"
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

// small is a cluster of 8 GPUs.
var small = env.Config{Nodes: 2, GPUsPerNode: 4, CPUsPerNode: 8, Slot: 60, Restart: 30, Hold: 10, Lengths: env.Known}

func newCase(c env.Config, records ...job.Record) policytest.Case {
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	trace := traces.Trace{Records: records}
	return policytest.Case{Config: c, Sizer: sizer, Jobs: fixture.Must(trace.Episode(&sizer)).Jobs}
}

func record(submit, duration float64, gpus int) job.Record {
	return job.Record{
		ID:       fmt.Sprint(submit, "-", gpus),
		Model:    "inception-bn-allreduce",
		Submit:   submit,
		Duration: duration,
		Request:  job.Shape{Workers: gpus},
	}
}

func play(t *testing.T, c policytest.Case, p policy.Func) ([]env.Result, []env.Allocation) {
	t.Helper()
	results, allocations, err := c.Play(p)
	fixture.Check(t, err)
	return results, allocations
}

// allocationsOf returns the allocations of one job, which are in order of time.
func allocationsOf(index int, all []env.Allocation) []env.Allocation {
	return slices.DeleteFunc(slices.Clone(all), func(a env.Allocation) bool { return a.Job != index })
}

// playForReward plays an episode, and returns the sum of the rewards and the last step.
func playForReward(e *env.Env, jobs []job.Job, p policy.Func) (float64, env.Step) {
	obs := e.Reset(jobs)
	reward := 0.0
	for {
		p(obs, e.Plan())
		step := fixture.Must(e.Step())
		reward += step.Reward
		if step.Done() {
			return reward, step
		}
	}
}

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
	reward, _ := playForReward(env.New(c.Config), c.Jobs, func(obs *env.Observation, plan *env.Plan) {
		times = append(times, obs.Now)
		heuristic.FIFO(obs, plan)
	})
	if want := []float64{0, 600, 720, 780, 1380, 1000020}; !slices.Equal(times, want) {
		t.Errorf("decided at %v, want %v", times, want)
	}
	fixture.Near(t, "the sum of rewards", -reward, 1530+60+60, 1e-9)
}

func TestTruncationRunsTheRestInOrder(t *testing.T) {
	c := newCase(small, record(0, 510, 8), record(1, 510, 8))
	e := env.New(c.Config)
	reward, step := playForReward(e, c.Jobs, func(*env.Observation, *env.Plan) {})
	first := e.Results()[0]
	second := e.Results()[1]
	if step.Terminated || first.Finished || second.Finished || first.Start < 60_000 {
		t.Errorf("an idle policy ended with %+v and %+v", step, e.Results())
	}
	fixture.Near(t, "the time between the finishes", second.Finish-first.Finish, 540, 1e-9)
	fixture.Near(t, "the sum of rewards", -reward, first.JCT()+second.JCT(), 1e-9)
}

func TestRestartsCannotGoOnForEver(t *testing.T) {
	config := small
	config.Restart = 299
	config.Hold = 1
	rounds := 0
	results, _ := play(t, newCase(config, record(0, 3000, 2)), func(obs *env.Observation, plan *env.Plan) {
		rounds++
		plan.Grant(obs.Jobs[0], job.Shape{Workers: 2 + rounds%2})
	})
	if !results[0].Finished || results[0].JCT() > 3*3000 {
		t.Errorf("a policy that resizes in every round gave %+v", results[0])
	}
}

func TestScatteredJobIsRegrouped(t *testing.T) {
	c := newCase(small, record(0, 100, 3), record(1, 3000, 3), record(2, 3000, 2))
	c.Jobs[0].Submit = 1
	_, allocations := play(t, c, heuristic.FIFO)
	held := allocationsOf(2, allocations)
	if len(held) != 2 || len(held[0].Placement) != 2 || len(held[1].Placement) != 1 {
		t.Errorf("the job held %v, want two nodes and then one", held)
	}
}

func TestCapacityAndWorkUnderAnyPolicy(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		c.Config.MaxWait = rapid.SampledFrom([]job.Seconds{0, 400}).Draw(r, "max-wait")
		results, allocations, err := c.Play(policytest.Random(key))
		err = errors.Join(err, c.CheckCapacity(allocations), c.CheckWork(results, allocations))
		if err != nil {
			r.Fatal(err)
		}
	})
}

func TestJobsOverrunTheirStatedLengths(t *testing.T) {
	c := newCase(small, record(0, 6000, 1))
	c.Config.Restart = 0
	for lengthError, want := range map[float64][2]float64{-0.5: {3000, 2460}, 0.5: {9000, 3600}} {
		c.Jobs[0].LengthError = lengthError
		var seen []float64
		play(t, c, func(obs *env.Observation, plan *env.Plan) {
			seen = append(seen, math.Round(obs.Jobs[0].Remaining))
			heuristic.FIFO(obs, plan)
		})
		if got := [2]float64{seen[0], seen[len(seen)-1]}; got != want {
			t.Errorf("with an error of %g, the first and last estimates are %v, want %v", lengthError, got, want)
		}
	}
}
