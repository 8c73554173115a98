package agent_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
)

// BenchmarkTrain measures whole iterations, validation and checkpoints included.
func BenchmarkTrain(b *testing.B) {
	for _, scenario := range experiments.Builtins {
		for _, threads := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/threads=%d", scenario, threads), func(b *testing.B) {
				benchmarkTrain(b, scenario, threads)
			})
		}
	}
}

func benchmarkTrain(b *testing.B, scenario string, threads int) {
	var last agent.Metrics
	o := agent.Options{
		Budget:   agent.Budget{Iterations: 20 + b.N},
		Hardware: agent.Hardware{Threads: threads},
		Dir:      b.TempDir(),
		Progress: func(m agent.Metrics) { last = m },
	}
	if _, err := agent.Train(b.Context(), problem(b, scenario), o); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(last.Decisions)/last.Elapsed, "job-decisions/s")
}
