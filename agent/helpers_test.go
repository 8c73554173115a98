package agent_test

import (
	"context"
	"errors"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

// workload loads a built-in scenario. The settings alternate between keys and values.
func workload(t testing.TB, name string, settings ...string) *experiments.Workload {
	t.Helper()
	scenario := fixture.Must(experiments.Open(name))
	for i := 0; i < len(settings); i += 2 {
		fixture.Check(t, scenario.Set(settings[i], settings[i+1]))
	}
	return fixture.Must(scenario.Load())
}

// unfittedProblem returns the problem of a workload, with the heuristics left unfitted to save time.
func unfittedProblem(w *experiments.Workload) *agent.Problem {
	p := fixture.Must(w.Problem())
	p.Fitted = heuristic.Defaults()
	return p
}

// problem returns the unfitted problem of a built-in scenario, with settings as for workload.
func problem(t testing.TB, name string, settings ...string) *agent.Problem {
	t.Helper()
	return unfittedProblem(workload(t, name, settings...))
}

// smallProblem is like problem, for short episodes on a small cluster.
func smallProblem(t testing.TB, settings ...string) *agent.Problem {
	t.Helper()
	return problem(t, "ps", append([]string{"jobs", "12", "nodes", "2"}, settings...)...)
}

// ppo is a short name for use in tables of settings.
type ppo = agent.PPOSettings

// These settings train each kind of policy quickly.
var (
	bidLearning    = agent.Learning{Agent: agent.Bid, Seed: 3, ValueIterations: 2}
	windowLearning = agent.Learning{Agent: agent.Window, Seed: 3, Width: 16, PPOSettings: ppo{Imitate: 2}}
)

// options returns the options of a run in a new folder.
func options(t *testing.T, l agent.Learning, iterations int) agent.Options {
	return agent.Options{Dir: t.TempDir(), Learning: l, Budget: agent.Budget{Iterations: iterations}}
}

// train runs [agent.Train], and ends the test on an error.
func train(t *testing.T, p *agent.Problem, o agent.Options) *agent.Policy {
	t.Helper()
	learned, err := agent.Train(t.Context(), p, o)
	fixture.Check(t, err)
	return learned
}

// trainWithInterruption stops a run after an iteration, and then resumes it to its end.
func trainWithInterruption(t *testing.T, p *agent.Problem, o agent.Options, stopAfter int) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	o.Progress = func(m agent.Metrics) {
		if m.Iteration == stopAfter {
			interrupt()
		}
	}
	if _, err := agent.Train(ctx, p, o); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run ended with the error %v", err)
	}
	o.Progress = nil
	o.Resume = true
	train(t, p, o)
}

// metrics returns the metrics in a run's folder.
func metrics(t *testing.T, dir string) []agent.Metrics {
	t.Helper()
	rows, err := agent.ReadMetrics(dir)
	fixture.Check(t, err)
	return rows
}

// heldOutScore returns a policy's score on the test jobs of a workload.
func heldOutScore(t *testing.T, w *experiments.Workload, newPolicy func() policy.Policy) float64 {
	t.Helper()
	entrants := []experiments.Entrant{{Name: "policy", New: newPolicy}}
	ev, err := experiments.Evaluate(t.Context(), w, entrants, experiments.Options{NoBound: true, NoCurves: true})
	fixture.Check(t, err)
	return float64(ev.Rows[0].Summary.Score)
}

// checkImproved checks that the policy of the run in a folder validates at least 1% better than the run's start.
func checkImproved(t *testing.T, learned *agent.Policy, dir string) {
	t.Helper()
	first := float64(metrics(t, dir)[0].ValidationScore)
	if !(learned.Validation <= 0.99*first) {
		t.Errorf("the %s policy's score went from %g only to %g", learned.Agent, first, learned.Validation)
	}
}
