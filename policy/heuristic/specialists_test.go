package heuristic_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func TestSpecialistsConform(t *testing.T) {
	for _, h := range heuristic.Specialists {
		last := heuristic.Constants{}
		for _, k := range h.Knobs {
			last[k.Name] = k.Values[len(k.Values)-1]
		}
		for _, constants := range []heuristic.Constants{nil, last} {
			if err := policytest.Test(func() policy.Policy { return h.New(constants, 0) }); err != nil {
				t.Errorf("%s with the constants %v: %v", h.Name, constants, err)
			}
		}
	}
}

// playNetworks plays some jobs of the built-in networks, which arrive two minutes apart, on T4s and A100s.
func playNetworks(t *testing.T, name string, c heuristic.Constants, models ...string) ([]env.Result, []env.Allocation) {
	h := fixture.Must(heuristic.Find(name))
	config := env.Config{Slot: 60, Restart: 30, Hold: 1, Lengths: env.Known, Pools: []env.Pool{
		{GPUType: "t4", Cluster: job.Cluster{Nodes: 2, Node: job.Resources{GPUs: 4, CPUs: 8}}},
		{GPUType: "a100", Cluster: job.Cluster{Nodes: 1, Node: job.Resources{GPUs: 8, CPUs: 8}}},
	}}
	config.Estimates = cluster.OnlineEstimates
	catalog := fixture.Must(job.Training{Batch: job.AdaptiveBatch}.Apply(job.BuiltinNetworks()))
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: catalog, Pools: config.Pools}
	var jobs []job.Job
	for i, model := range models {
		record := job.Record{ID: fmt.Sprint(i), Submit: float64(120 * i), Model: model, Request: job.Shape{Workers: 8}}
		jobs = append(jobs, fixture.Must(sizer.Size(&record)))
	}
	config.Prior = cluster.FitPrior(jobs)
	results, allocations, err := policytest.Case{Config: h.Settings(config), Jobs: jobs}.Play(h.New(c, 0))
	fixture.Check(t, err)
	return results, allocations
}

// sizesHeld returns the numbers of workers of some allocations, without repeats.
func sizesHeld(allocations []env.Allocation) []int {
	var sizes []int
	for _, a := range allocations {
		sizes = append(sizes, a.Placement.Shape().Workers)
	}
	return slices.Compact(sizes)
}

func TestSiaDoublesFromOneGPUOfTheFirstPool(t *testing.T) {
	results, allocations := playNetworks(t, "sia", nil, "bert/384")
	if sizes := sizesHeld(allocations); !slices.Equal(sizes, []int{1, 2, 4, 8}) {
		t.Errorf("the job held %v workers", sizes)
	}
	first, last := allocations[0], allocations[len(allocations)-1]
	if first.Placement[0].Node != 0 || last.Placement[0].Node != 2 {
		t.Errorf("the job went from %+v to %+v, and not from a T4 to the A100s", first, last)
	}
	informed, allocations := playNetworks(t, "sia-informed", heuristic.Constants{"doubling": 0}, "bert/384")
	staysOnA100s := len(sizesHeld(allocations)) == 1 && allocations[0].Placement[0].Node == 2
	if !staysOnA100s || informed[0].JCT() > 0.8*results[0].JCT() {
		t.Errorf("sia-informed takes %g s against %g, with %+v", informed[0].JCT(), results[0].JCT(), allocations)
	}
}

func TestPolluxAtMostDoublesAndGrowsTheBatch(t *testing.T) {
	_, allocations := playNetworks(t, "pollux", nil, "cifar10/2048")
	most := 0
	for _, size := range sizesHeld(allocations) {
		if size > max(2*most, 1) {
			t.Errorf("the job held %v workers", sizesHeld(allocations))
		}
		most = max(most, size)
	}
	first, last := allocations[0].Batch, allocations[len(allocations)-1].Batch
	if first != 128 || last < 2048 || most < 4 {
		t.Errorf("the batch went from %d to %d, on up to %d workers", first, last, most)
	}
}

func TestGavelKeepsRequestsAndSharesTimeAmongLikeJobs(t *testing.T) {
	results, allocations := playNetworks(t, "gavel", nil, "yolov3/64", "yolov3/64", "yolov3/64")
	for _, a := range allocations {
		if a.Batch != 64 || a.Placement.Shape().Workers != 8 || int(a.Start)%360 != 0 {
			t.Fatalf("there is an allocation %+v", a)
		}
	}
	for _, r := range results {
		fixture.Near(t, "a JCT", r.JCT(), results[0].JCT(), 0.1)
	}
}

func TestThemisServesAShortJobWhenALeaseRunsOut(t *testing.T) {
	for _, lease := range []float64{600, 1800} {
		c := heuristic.Constants{"lease": lease}
		results, _ := playNetworks(t, "themis", c, "imagenet/3200", "imagenet/3200", "cifar10/2048")
		if start := results[2].Start; start < lease || start > lease+120 {
			t.Errorf("with leases of %g seconds, the short job starts at %g", lease, start)
		}
	}
}

// The nodes count as being as large as the largest, so the job's best shapes need more CPUs than there are.
func TestSpecialistsRunAJobOnNodesOfUnequalCPUs(t *testing.T) {
	snapshot := &cluster.Snapshot{
		Now: 600,
		Nodes: []cluster.Node{
			{Resources: job.Resources{GPUs: 4, CPUs: 32}},
			{Resources: job.Resources{GPUs: 8, CPUs: 4}},
		},
		Jobs: []cluster.JobState{{ID: "a", Model: "dssm", Remaining: 1000, MostWorkers: 16}},
	}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin()}
	for _, h := range heuristic.Specialists {
		decision := fixture.Must(policy.Answer(h.New(nil, 0), env.Config{Slot: 60, Hold: 1}, sizer, snapshot))
		if decision.Jobs[0].Workers == 0 {
			t.Errorf("%s gives the only job nothing", h.Name)
		}
	}
}
