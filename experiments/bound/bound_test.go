package bound_test

import (
	"fmt"
	"log"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments/bound"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

// The one job waits 50 s for a slot boundary, takes 30 s to start, and runs for 100 s.
func ExampleMeanJCT() {
	c := env.Config{Nodes: 1, GPUsPerNode: 1, CPUsPerNode: 1, Slot: 60, Restart: 30, Hold: 1}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	j, err := sizer.Size(&job.Record{Submit: 10, Duration: 100, Request: job.Shape{Workers: 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f s\n", bound.MeanJCT(c, []job.Job{j}))
	// Output: 180 s
}

func TestBelowEveryPolicy(t *testing.T) {
	for number := range uint64(42) {
		c := policytest.NewCase(number)
		if number >= 30 {
			c = policytest.NewMixedCase(number)
		}
		lower := bound.MeanJCT(c.Config, c.Jobs)
		for _, h := range heuristic.All {
			results, _, _ := c.Play(h.New(nil, c.Config.GPUPrice))
			score := env.Score(c.Config.Objective(), results)
			if score < lower {
				t.Errorf("case %d: %s scores %g, below the bound of %g", number, h.Name, score, lower)
			}
		}
	}
}

// cheatingPolicies returns policies that try for a good score without doing the work.
func cheatingPolicies(key uint64) []policy.Func {
	random := policytest.Random(key)
	giveUpAfterAWhile := func(obs *env.Observation, plan *env.Plan) {
		if obs.Now < float64(key%5000) {
			random(obs, plan)
		}
	}
	return []policy.Func{random, grantNothing, giveUpAfterAWhile, abandonLongJobs, holdOneWorker}
}

func grantNothing(*env.Observation, *env.Plan) {}

func abandonLongJobs(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.Jobs {
		if j.Remaining < 1e5 {
			plan.Grant(j, j.Class.Peak().Shape)
		}
	}
}

// holdOneWorker gives each job one worker, which may be too few tasks for the job to run.
func holdOneWorker(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.Jobs {
		plan.GrantOn(j, 0, job.Shape{Workers: 1})
	}
}

func TestNoScoreIsBelowTheBound(t *testing.T) {
	truncated := 0
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		if key%8 == 7 {
			c = policytest.NewMixedCase(key)
		}
		c.Config.MaxWait = job.Seconds(rapid.SampledFrom([]int{0, 0, 900}).Draw(r, "max-wait"))

		// Long jobs make a backlog that outlasts the truncation of an episode.
		scale := rapid.SampledFrom([]float64{1, 300}).Draw(r, "scale")
		for i := range c.Jobs {
			c.Jobs[i].Work *= scale
			c.Jobs[i].Duration *= scale
		}
		lower := bound.MeanJCT(c.Config, c.Jobs)
		for i, p := range cheatingPolicies(key) {
			results, _, err := c.Play(p)
			score := env.Score(c.Config.Objective(), results)
			if err != nil || !(score >= lower) {
				r.Fatalf("policy %d scores %g (%v), below the bound of %g", i, score, err, lower)
			}
			if !results[0].Finished {
				truncated++
			}
		}
	})
	if truncated == 0 {
		t.Error("no episode was truncated")
	}
}

// Two like pools can do no more than one pool of all their nodes, and as much if no job needs more than one node.
// So the two bounds are bounds on one optimum, and the search for prices should find about the same value.
func TestLikePoolsHaveTheBoundOfOne(t *testing.T) {
	node := job.Cluster{Nodes: 1, Node: job.Resources{GPUs: 4, CPUs: 4}}
	boundOn := func(c env.Config) float64 {
		sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster(), Pools: c.Pools}
		sizer.GPUSpeeds = []job.GPUSpeed{{GPUType: "a", Factor: 1}, {GPUType: "b", Factor: 1}}
		var jobs []job.Job
		for i := range 60 {
			r := &job.Record{ID: fmt.Sprint(i), Submit: float64(60 * i), Duration: float64(100 + i*i%17*150)}
			r.Request = job.Shape{Workers: 1}
			jobs = append(jobs, fixture.Must(sizer.Size(r)))
		}
		return bound.MeanJCT(c, jobs)
	}
	one := boundOn(env.Config{Nodes: 2, GPUsPerNode: 4, CPUsPerNode: 4, Slot: 60})
	pools := []env.Pool{{GPUType: "a", Cluster: node}, {GPUType: "b", Cluster: node}}
	two := boundOn(env.Config{Pools: pools, Slot: 60})
	if two < 0.95*one || two > 1.02*one {
		t.Errorf("the bound is %g on one pool, and %g on two", one, two)
	}
}
