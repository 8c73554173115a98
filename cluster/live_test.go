package cluster_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

func on(node, gpus int) job.Placement {
	return job.Placement{{Node: node, Shape: workers(gpus)}}
}

func TestAlignTakesKnownPlacementsFirst(t *testing.T) {
	s := newState(cluster.Rules{RestartsPerDay: 1})
	starting := submit(s, 3, job.Terms{})
	running := submit(s, 4, job.Terms{})
	tooMany := submit(s, 1, job.Terms{})
	misfits := s.Align([]job.Resources{{}, {GPUs: 1}}, []cluster.Holding{
		{Job: starting, Shape: workers(3)},
		{Job: running, Shape: workers(4), Placement: on(0, 4)},
		{Job: tooMany, Shape: workers(1)},
	})
	if !slices.Equal(misfits, []cluster.Handle{tooMany}) {
		t.Errorf("the misfits are %v", misfits)
	}
	if !slices.Equal(s.Job(running).Placement, on(0, 4)) || !slices.Equal(s.Job(starting).Placement, on(1, 3)) {
		t.Errorf("the jobs are on %v and %v", s.Job(running).Placement, s.Job(starting).Placement)
	}

	s.Align([]job.Resources{{}, {}}, []cluster.Holding{{Job: running, Shape: workers(4), Placement: on(1, 4)}})
	if past := s.Past(running); past.Starts != 1 || len(past.Restarts) > 0 {
		t.Errorf("to learn of a job's nodes counted as a restart: %+v", past)
	}
	if obs := s.Observe(); obs.Capacity.GPUs != 8 || obs.Jobs[0].Running() {
		t.Errorf("there are %d GPUs, and the job with no holding has %v", obs.Capacity.GPUs, obs.Jobs[0].Held.Shape)
	}
}

func TestAPastCarriesOverWithItsRestarts(t *testing.T) {
	s := newState(cluster.Rules{RestartsPerDay: 1})
	s.Advance(600)
	h := submit(s, 2, job.Terms{})
	s.Align([]job.Resources{{}, {}}, []cluster.Holding{{Job: h, Shape: workers(2)}})
	past := cluster.Past{
		Service: 9, RunTime: 8, Progressed: 600, Ready: 7, Starts: 2, MostWorkers: 4, Restarts: []float64{60},
	}
	s.SetPast(h, past)
	if got := s.Past(h); !reflect.DeepEqual(got, past) {
		t.Errorf("got %+v, want %+v", got, past)
	}
	if len(s.Observe().Jobs) > 0 {
		t.Error("the job has used up its restarts, but is the policy's to decide on")
	}
}

func TestRestartsBeyondALoweredLimitAreDropped(t *testing.T) {
	s := newState(cluster.Rules{RestartsPerDay: 2})
	s.Advance(600)
	h := submit(s, 2, job.Terms{})
	s.SetPast(h, cluster.Past{Restarts: []float64{60, 120, 180, 240}})
	if used := s.Observe().Jobs[0].RestartsUsed; used != 1 {
		t.Errorf("the job has used the share %g of its restarts, want 1", used)
	}
	if kept := s.Past(h).Restarts; !slices.Equal(kept, []float64{180, 240}) {
		t.Errorf("the restarts at %v are kept, want the last two", kept)
	}
}

func TestRecalledJobsInformLengthsAndWithdrawnJobsDoNot(t *testing.T) {
	s := cluster.New(cluster.Settings{
		Nodes: []cluster.Node{{Resources: twoNodes.Node}}, Slot: 60, Prior: &cluster.Prior{},
	})
	s.Withdraw(submit(s, 2, job.Terms{}))
	like := cluster.Description{Model: "inception-bn-allreduce", Request: workers(2)}
	for range 5 {
		s.RecallFinished(like, 0, 50_000)
	}
	submit(s, 2, job.Terms{})
	if jobs := s.Observe().Jobs; len(jobs) != 1 || jobs[0].Similar.Jobs != 5 || jobs[0].Expected < 20_000 {
		t.Errorf("%d jobs are left, of which the first is %+v", len(jobs), jobs[0])
	}
}
