package experiments

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments/bound"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

func builtinPolicy() policy.Policy { return fixture.Must(BuiltinPolicy("allreduce")).New() }

func timePlay(b *testing.B, w *Workload, p policy.Policy) {
	e, decisions := env.New(w.Scenario.Config), 0
	for b.Loop() {
		decisions += fixture.Must(policy.Play(e, p, w.Test[0].Jobs))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(decisions), "ns/job-decision")
}

// playAll times the first test episode under the bid policy, each heuristic and the bound.
func playAll(b *testing.B, w *Workload, replicas bool) {
	jobs, c := w.Test[0].Jobs, w.Scenario.Config
	play := func(name string, p policy.Policy) {
		b.Run(name, func(b *testing.B) { timePlay(b, w, p) })
	}
	for _, h := range heuristic.All {
		if h.Replica == replicas {
			play(h.Name, h.New(nil, c.GPUPrice))
		}
	}
	play("bid", builtinPolicy())
	b.Run("bound", func(b *testing.B) {
		for b.Loop() {
			bound.MeanJCT(c, jobs)
		}
	})
}

func BenchmarkAllOfPhilly(b *testing.B) {
	playAll(b, load(b, "allreduce", "trace", fixture.Data(b, "philly/philly.csv"), "split", "all", "nodes", "128"), false)
}

func BenchmarkDL2(b *testing.B) {
	playAll(b, load(b, "dl2", "test-trace", fixture.Data(b, "dl2/reference/traces/small_1.csv"), "speeds", fixture.Data(b, "dl2/reference/speed_rbf.csv")), true)
}

func BenchmarkQueueOf10000(b *testing.B) {
	playAll(b, load(b, "allreduce", "jobs", "10000", "gap", "0", "typical", "2m", "episodes", "1"), false)
}

func Benchmark5000Nodes(b *testing.B) {
	playAll(b, load(b, "allreduce", "nodes", "5000", "jobs", "20000", "gap", "0.5", "episodes", "1"), false)
}

func BenchmarkYearLongJob(b *testing.B) {
	playAll(b, load(b, "allreduce", "jobs", "1", "sizes", "fixed", "typical", "8760h", "elastic-range", "1", "episodes", "1"), false)
}

// BenchmarkGrowth multiplies by ten the length of a trace, and then its cluster and rate of arrivals too.
func BenchmarkGrowth(b *testing.B) {
	for _, size := range [][3]string{{"2000", "8", "8m"}, {"20000", "8", "8m"}, {"20000", "80", "48s"}, {"200000", "800", "4.8s"}} {
		b.Run(fmt.Sprintf("jobs=%s/nodes=%s", size[0], size[1]), func(b *testing.B) {
			w := load(b, "allreduce", "jobs", size[0], "nodes", size[1], "gap", size[2], "episodes", "1")
			b.ReportAllocs()
			timePlay(b, w, builtinPolicy())
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for name, row := range map[string]string{
		"job_id,submit,duration,gpus\n":                         "j%[4]d,%[4]d,%[3]d.5,2\n",
		"JobID|User|Submit|Start|End|Elapsed|State|AllocTRES\n": "%[4]d|u%[3]d|" + strings.Repeat("2024-03-%02[1]dT%02[2]d:%02[3]d:00|", 3) + "01:02:03|COMPLETED|billing=8,cpu=8,gres/gpu=2,mem=64G,node=1\n",
	} {
		for _, jobs := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%.5s/jobs=%d", name, jobs), func(b *testing.B) {
				var text strings.Builder
				for i := range jobs {
					fmt.Fprintf(&text, row, 1+i%28, i%24, i%60, i)
				}
				path := fixture.File(b, "jobs", name+text.String())
				b.ReportAllocs()
				for b.Loop() {
					fixture.Must(traces.Read(path, traces.Options{}))
				}
			})
		}
	}
}

func BenchmarkDecide10000JobsOn2000Nodes(b *testing.B) {
	w := load(b, "allreduce", "nodes", "2000", "jobs", "10000", "gap", "0", "episodes", "1")
	e, p := env.New(w.Scenario.Config), builtinPolicy()
	obs := e.Reset(w.Test[0].Jobs)
	p.Decide(obs, e.Plan())
	fixture.Must(e.Step())
	snapshot := obs.Snapshot()
	for b.Loop() {
		fixture.Must(policy.Answer(p, w.Scenario.Config, w.sizer, snapshot))
	}
}
