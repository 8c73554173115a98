package agent_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/policy/heuristic"
)

// BenchmarkTrain measures whole iterations, validation and checkpoints included.
func BenchmarkTrain(b *testing.B) {
	for _, scenario := range experiments.Builtins {
		for _, threads := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/threads=%d", scenario, threads), func(b *testing.B) {
				var last agent.Metrics
				o := agent.Options{Dir: b.TempDir(), Progress: func(m agent.Metrics) { last = m }}
				o.Threads, o.Iterations = threads, 20+b.N
				if _, err := agent.Train(b.Context(), problem(b, scenario), o); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(last.Decisions)/last.Elapsed, "job-decisions/s")
			})
		}
	}
}

// problem returns a built-in scenario's, with the heuristics left unfitted to save time.
func problem(t testing.TB, scenario string, settings ...string) *agent.Problem {
	t.Helper()
	s, err := experiments.Open(scenario)
	for i := 0; i < len(settings) && err == nil; i += 2 {
		err = s.Set(settings[i], settings[i+1])
	}
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Load()
	if err != nil {
		t.Fatal(err)
	}
	p, err := w.Problem()
	if err != nil {
		t.Fatal(err)
	}
	p.Fitted = heuristic.Defaults()
	return p
}
