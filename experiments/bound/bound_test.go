package bound_test

import (
	"fmt"
	"math"
	"slices"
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

func ExampleMeanJCT() {
	c := env.Config{Nodes: 1, GPUsPerNode: 1, CPUsPerNode: 1, Slot: 60, Restart: 30, Hold: 1}
	z := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	j, _ := z.Size(&job.Record{Submit: 10, Duration: 100, Request: job.Shape{Workers: 1}})
	fmt.Printf("%.0f s\n", bound.MeanJCT(c, []job.Job{j})) // the wait for a boundary, the start, and the job
	// Output: 180 s
}

// optimum tries every allocation of one node's GPUs in every slot.
func optimum(c env.Config, jobs []job.Job) float64 {
	slot, best := float64(c.Slot), math.Inf(1)
	var search func(now, spent float64, left []float64, held []int)
	search = func(now, spent float64, left []float64, held []int) {
		least := spent
		for i, j := range jobs {
			if left[i] > 0 {
				least += max(now-j.Submit, 0) + left[i]/j.Class.Peak().Speed
			}
		}
		if least >= best || least == spent {
			best = min(best, least)
			return
		}
		var assign func(i, free int, spent float64, left []float64, gpus []int)
		assign = func(i, free int, spent float64, left []float64, gpus []int) {
			if i == len(jobs) {
				search(now+slot, spent, left, gpus)
				return
			}
			for g := free; g > 0 && left[i] > 0 && jobs[i].Submit <= now; g-- {
				next, from, speed, total := slices.Clone(left), now, jobs[i].Class.Speed(job.Shape{Workers: g}), spent
				if g != held[i] {
					from += float64(c.Restart)
				}
				if next[i] -= (now + slot - from) * speed; next[i] <= 0 {
					total += from + left[i]/speed - jobs[i].Submit
				}
				assign(i+1, free-g, total, next, append(slices.Clip(gpus), g))
			}
			assign(i+1, free, spent, left, append(slices.Clip(gpus), 0))
		}
		assign(0, c.GPUsPerNode, spent, left, nil)
	}
	var work []float64
	for _, j := range jobs {
		work = append(work, j.Work)
	}
	for best = 100; ; best *= 2 { // a limit keeps the search from idling for ever
		limit := best
		if search(0, 0, work, make([]int, len(jobs))); best < limit {
			return best / float64(len(jobs))
		}
	}
}

func TestBelowTheOptimum(t *testing.T) {
	var bounds, optima float64
	fixture.Property(t, func(r *rapid.T) {
		c := env.Config{Nodes: 1, GPUsPerNode: rapid.IntRange(1, 3).Draw(r, "GPUs"), CPUsPerNode: 1, Slot: 60, Restart: job.Seconds(15 * rapid.IntRange(0, 1).Draw(r, "restart")), Hold: 1}
		z := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
		var jobs []job.Job
		for i, submit := 0, 0.0; i < 3; i++ {
			submit += float64(rapid.IntRange(0, 50).Draw(r, "gap"))
			record := &job.Record{ID: fmt.Sprint(rapid.Byte().Draw(r, "curve")), Submit: submit, Duration: float64(rapid.IntRange(20, 170).Draw(r, "duration")), Request: job.Shape{Workers: 1}}
			jobs = append(jobs, fixture.Must(z.Size(record)))
		}
		b, best := bound.MeanJCT(c, jobs), optimum(c, jobs)
		if bounds, optima = bounds+b, optima+best; b > best {
			r.Fatalf("the bound is %g, above the optimum of %g", b, best)
		}
	})
	if bounds < 0.75*optima {
		t.Errorf("the bound is only %.0f%% of the optimum", 100*bounds/optima)
	}
}

func TestBelowEveryPolicy(t *testing.T) {
	for number := range uint64(30) {
		c := policytest.NewCase(number)
		b := bound.MeanJCT(c.Config, c.Jobs)
		for _, h := range heuristic.All {
			if results, _, _ := c.Play(h.New(nil, c.Config.GPUPrice)); env.Score(c.Config.Objective(), results) < b {
				t.Errorf("case %d: %s scores %g, below the bound of %g", number, h.Name, env.Score(c.Config.Objective(), results), b)
			}
		}
	}
}

// perverse returns policies that try for a good score without doing the work.
func perverse(key uint64) []policy.Func {
	random := policytest.Random(key)
	return []policy.Func{
		random,
		func(*env.Observation, *env.Plan) {},
		func(obs *env.Observation, plan *env.Plan) { // This one gives up after a while.
			if obs.Now < float64(key%5000) {
				random(obs, plan)
			}
		},
		func(obs *env.Observation, plan *env.Plan) { // This one abandons the long jobs.
			for _, j := range obs.Jobs {
				if j.Remaining < 1e5 {
					plan.Grant(j, j.Class.Peak().Shape)
				}
			}
		},
		func(obs *env.Observation, plan *env.Plan) { // This one holds tasks that may be too few to run.
			for _, j := range obs.Jobs {
				plan.GrantOn(j, 0, job.Shape{Workers: 1})
			}
		},
	}
}

func TestNoScoreIsBelowTheBound(t *testing.T) {
	truncated := 0
	fixture.Property(t, func(r *rapid.T) {
		key := rapid.Uint64().Draw(r, "case")
		c := policytest.NewCase(key)
		c.Config.MaxWait = job.Seconds(rapid.SampledFrom([]int{0, 0, 900}).Draw(r, "max-wait"))
		scale := rapid.SampledFrom([]float64{1, 300}).Draw(r, "scale") // Long jobs make a backlog that outlasts a truncation.
		for i := range c.Jobs {
			c.Jobs[i].Work *= scale
			c.Jobs[i].Duration *= scale
		}
		b := bound.MeanJCT(c.Config, c.Jobs)
		for i, p := range perverse(key) {
			results, _, err := c.Play(p)
			if score := env.Score(c.Config.Objective(), results); err != nil || !(score >= b) {
				r.Fatalf("policy %d scores %g (%v), below the bound of %g", i, score, err, b)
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
