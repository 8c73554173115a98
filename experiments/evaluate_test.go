package experiments_test

import (
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/stats"
)

// Two jobs each need the whole cluster, so the second runs from 600 s to 900 s.
func TestMeasures(t *testing.T) {
	trace := fixture.File(t, "two.csv", "job_id,submit,duration,gpus,start\n1,0,600,8,0\n2,0,300,8,1000\n")
	w := load(t, "allreduce", changes{
		"trace": trace, "split": "all", "nodes": "1", "restart": "0", "elastic-range": "1",
	})
	ev := compare(t, w, "fifo")
	check := func(name string, got stats.Optional, want float64) {
		t.Helper()
		fixture.Near(t, name, float64(got), want, 1e-9)
	}
	m := ev.Row("fifo").Summary
	check("mean JCT", m.MeanJCT, 750)
	check("p99", m.P99JCT, 900)
	check("makespan", m.Makespan, 900)
	check("GPU-hours", m.GPUHours, 2)
	check("slowdown", m.MeanSlowdown, 2)
	check("queueing", m.MeanQueue, 300)
	check("longest wait", m.LongestWait, 600)
	check("utilisation", m.Utilisation, 1)
	check("fairness", m.WorstFairness, 900/(300*1500.0/900))
	check("as logged", ev.Row(experiments.AsLogged).Summary.MeanJCT, 950)
}

func TestMaxWaitDoesNotHandicapFIFO(t *testing.T) {
	changed := changes{"nodes": "2", "episodes": "1"}
	free := compare(t, load(t, "allreduce", changed), "fifo,srtf")
	changed["max-wait"] = "30m"
	limited := compare(t, load(t, "allreduce", changed), "fifo,srtf")
	if meanJCT(limited, "fifo") != meanJCT(free, "fifo") || meanJCT(limited, "srtf") == meanJCT(free, "srtf") {
		t.Errorf("without a limit: %v\nwith one: %v", summary.Table(free), summary.Table(limited))
	}
}

// Each model has its own length, so a policy that has seen the training jobs knows the very first test job's length.
func TestEveryPolicyGetsTheTrainingPrior(t *testing.T) {
	w := load(t, "dl2", changes{"lengths": "unknown", "episodes": "1"})
	var firstGuess float64
	decide := func(obs *env.Observation, plan *env.Plan) {
		if firstGuess == 0 {
			firstGuess = obs.Jobs[0].Remaining
		}
		heuristic.SRTF(obs, plan)
	}
	spy := experiments.Entrant{Name: "spy", New: func() policy.Policy { return policy.Func(decide) }}
	compare(t, w, "none", spy)
	fixture.Near(t, "the first guess", firstGuess, w.Test[0].Jobs[0].Duration, 0.5)
}

func TestAnotherBuildsConstantsAreFittedAgain(t *testing.T) {
	const stored = 77 // Fitting never gives this value.
	w := load(t, "allreduce", changes{"jobs": "10", "episodes": "1"})
	learned := train(t, w, 1)
	learned.Learned.Constants["tetris"]["weight"] = stored
	weightUsed := func() float64 {
		return compare(t, w, "tetris", learned).Row("tetris").Constants["weight"]
	}
	if got := weightUsed(); got != stored {
		t.Errorf("this build's stored constant was not reused: %g", got)
	}
	learned.Learned.Build = "another"
	if weightUsed() == stored {
		t.Error("another build's constant was reused")
	}
}
