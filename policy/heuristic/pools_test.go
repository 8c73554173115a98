package heuristic_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

// slowAndFast returns a case with one slow GPU, one GPU that is three times as fast, and jobs that arrive at once.
func slowAndFast(durations ...float64) policytest.Case {
	node := job.Cluster{Nodes: 1, Node: job.Resources{GPUs: 1, CPUs: 4}}
	pools := []env.Pool{{GPUType: "slow", Cluster: node}, {GPUType: "fast", Cluster: node}}
	c := policytest.Case{
		Config: env.Config{Pools: pools, Slot: 60, Restart: 30, Hold: 1, Lengths: env.Known},
		Sizer:  job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Pools: pools},
	}
	c.Sizer.GPUSpeeds = []job.GPUSpeed{{GPUType: "slow", Factor: 1}, {GPUType: "fast", Factor: 3}}
	for i, duration := range durations {
		r := &job.Record{ID: fmt.Sprint(i), Duration: duration, Request: job.Shape{Workers: 1}}
		c.Jobs = append(c.Jobs, fixture.Must(c.Sizer.Size(r)))
	}
	return c
}

func TestHeuristicsUseAMixedCluster(t *testing.T) {
	for _, h := range heuristic.All {
		if h.Name == heuristic.Tuned {
			continue // Package bid has the tests of this one.
		}
		results, _, err := slowAndFast(900).Play(h.New(nil, 0))
		fixture.Check(t, err)
		if jct := results[0].JCT(); jct > 331 {
			t.Errorf("%s: a job alone took %g s, so it did not get the fast GPU", h.Name, jct)
		}

		// The second job starts on the slow GPU. It should move to the fast one, once, when the first job ends.
		results, _, err = slowAndFast(900, 9000).Play(h.New(nil, 0))
		fixture.Check(t, err)
		if results[0].Start > 0 || results[1].Start > 0 {
			t.Errorf("%s: a job waited while a GPU was free", h.Name)
		}
		if restarts := results[0].Restarts + results[1].Restarts; restarts > 1 {
			t.Errorf("%s: the jobs restarted %d times", h.Name, restarts)
		}
		if jct := results[1].JCT(); jct > 3600 && !h.StandsForToday {
			t.Errorf("%s: the long job took %g s, so it stayed on the slow GPU", h.Name, jct)
		}
	}
}
