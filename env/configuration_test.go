package env_test

import (
	"math"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

// twoPools returns jobs on a cluster with one node of each of two GPU types. The second type is three times as fast.
func twoPools(works ...float64) policytest.Case {
	node := job.Cluster{Nodes: 1, Node: job.Resources{CPUs: 8, GPUs: 3}}
	c := policytest.Case{Config: small}
	c.Config.Pools = []env.Pool{{GPUType: "slow", Cluster: node}, {GPUType: "fast", Cluster: node}}
	for _, work := range works {
		j := jobOf(linear(1), work)
		j.Alternatives = []job.Alternative{{Class: classOf(linear(3), 1), Curve: linear(3)}}
		c.Jobs = append(c.Jobs, j)
	}
	return c
}

func TestAJobRunsWithinOnePool(t *testing.T) {
	// Each pool has one GPU left beside its job, so the third job has to wait for a whole pool.
	results, _ := play(t, twoPools(6000, 6000, 6000), heuristic.FIFO)
	for i, want := range []float64{30 + 3000, 30 + 1000, 1080 + 30 + 1000} {
		fixture.Near(t, "a job's finish", results[i].Finish, want, 1e-9)
	}
}

func TestAPolicyChoosesThePool(t *testing.T) {
	var remaining []float64
	results, allocations := play(t, twoPools(12_000), func(obs *env.Observation, plan *env.Plan) {
		configuration := job.Configuration{Shape: job.Shape{Workers: 2}}
		if obs.Now > 0 {
			configuration.Pool = 1
		}
		if !plan.GrantConfiguration(obs.Jobs[0], configuration) {
			t.Fatalf("%+v was refused", configuration)
		}
		remaining = append(remaining, obs.Now+obs.Jobs[0].Remaining)
	})
	if len(allocations) != 2 || allocations[0].Placement[0].Node != 0 || allocations[1].Placement[0].Node != 1 {
		t.Errorf("the job held %+v, want the slow node and then the fast one", allocations)
	}
	finish := 600 + 30 + (12_000-570*2)/6.0
	fixture.Near(t, "the finish", results[0].Finish, finish, 1e-9)
	fixture.Near(t, "the finish that the policy last foresaw", remaining[len(remaining)-1], finish, 1e-9)
}

// batched is a curve that is best at a batch of 32 for each worker, and loses a tenth at half or twice that.
type batched struct{ linear }

func (batched) BestBatch(s job.Shape) int {
	return 32 * s.Workers
}

func (b batched) SpeedAt(p job.Placement, batch int) float64 {
	doublings := math.Log2(float64(batch) / float64(b.BestBatch(p.Shape())))
	return b.Speed(p) * max(1-doublings*doublings/10, 0)
}

func TestTheMenuChoosesTheBatchSize(t *testing.T) {
	c := policytest.Case{Config: small, Jobs: []job.Job{jobOf(batched{1}, 6000)}}
	results, allocations := play(t, c, heuristic.FIFO)
	if len(allocations) != 1 || allocations[0].Batch != 64 {
		t.Errorf("the job held %+v, want a batch of 64", allocations)
	}
	fixture.Near(t, "the JCT", results[0].JCT(), 30+3000, 1e-9)
}

func TestANewBatchSizeNeedsNoRestart(t *testing.T) {
	c := policytest.Case{Config: small, Jobs: []job.Job{jobOf(batched{1}, 6000)}}
	results, allocations := play(t, c, func(obs *env.Observation, plan *env.Plan) {
		configuration := job.Configuration{Shape: job.Shape{Workers: 2}, Batch: 1 << 20}
		if plan.GrantConfiguration(obs.Jobs[0], configuration) {
			t.Fatal("a batch size that cannot run was granted")
		}
		configuration.Batch = 0
		if obs.Now == 0 {
			configuration.Batch = 128
		}
		plan.GrantConfiguration(obs.Jobs[0], configuration)
	})
	if len(allocations) != 2 || allocations[0].Batch != 128 || allocations[1].Batch != 64 || results[0].Restarts != 0 {
		t.Errorf("the job held %+v, with %d restarts", allocations, results[0].Restarts)
	}
	fixture.Near(t, "the JCT", results[0].JCT(), 600+(6000-570*1.8)/2, 1e-9)
}
