package experiments

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/stats"
)

// load returns a built-in scenario's workload, with settings given as keys and values.
func load(t testing.TB, scenario string, settings ...string) *Workload {
	t.Helper()
	s := fixture.Must(Open(scenario))
	for i := 0; i < len(settings); i += 2 {
		values := []string{settings[i+1]}
		if settings[i] == "constant" {
			values = strings.Split(values[0], ",")
		}
		fixture.Check(t, s.Set(settings[i], values...))
	}
	w, err := s.Load()
	fixture.Check(t, err)
	return w
}

func train(t testing.TB, w *Workload, iterations int) Entrant {
	o := agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: iterations}}
	return Learned("learned", fixture.Must(agent.Train(t.Context(), fixture.Must(w.Problem()), o)))
}

func compare(t testing.TB, w *Workload, against string, candidates ...Entrant) *Evaluation {
	return fixture.Must(w.Compare(t.Context(), candidates, strings.Split(against, ","), Options{NoCurves: true, NoBound: against != "all"}))
}

func meanJCT(ev *Evaluation, name string) float64 { return float64(ev.Row(name).Summary.MeanJCT) }

func ExampleScenario_Load() {
	s, _ := Open("dl2")
	if err := s.Set("nodes", "24"); err != nil {
		fmt.Println(err)
	}
	w, _ := s.Load()
	fmt.Println(len(w.Test), "test episodes of", len(w.Test[0].Jobs), "jobs on", w.Scenario.Cluster().Capacity().GPUs, "GPUs")
	// Output: 10 test episodes of 60 jobs on 48 GPUs
}

func TestReplicasAgreeWithDL2(t *testing.T) {
	rows := fixture.Must(table.Open(fixture.Data(t, "dl2/reference/jct.csv"), table.Locale{}, &table.Layout{Required: []string{"jct_slots"}}))
	defer rows.Close()
	evaluations, checked := map[string]*Evaluation{}, 0
	for setting, nodes := range map[string]string{"small": "48", "medium": "96", "large": "500"} {
		w := load(t, "dl2", "nodes", nodes, "split", "all", "speeds", fixture.Data(t, "dl2/reference/speed_rbf.csv"), "trace", fixture.Data(t, "dl2/reference/traces/"+setting+"_*"))
		evaluations[setting] = compare(t, w, "drf-dl2,fifo-dl2,optimus-dl2")
	}
	for rows.Next() {
		if row := evaluations[rows.Text(0)].Row(strings.ToLower(rows.Text(2)) + "-dl2"); row != nil {
			checked++
			fixture.Near(t, fmt.Sprint("the JCT of line ", rows.Line()), row.Results[rows.Count(1)-1][rows.Count(3)-1].JCT()/1200, rows.Number(4), 1e-9)
		}
	}
	if checked != 3*3*(60+60+200) {
		t.Errorf("checked %d jobs", checked)
	}
}

// learnFromAPoorStart trains from a tuned heuristic that favours long jobs. The fitted one is so good
// that a learner which did nothing would pass any test. It returns the evaluation on the held-out jobs.
func learnFromAPoorStart(t *testing.T, scenario string, settings ...string) *Evaluation {
	w := load(t, scenario, append(settings, "constant", "tuned.urgency=-0.5")...)
	problem := fixture.Must(w.Problem())
	problem.Fitted = heuristic.Defaults()
	problem.Fitted[heuristic.Tuned]["urgency"] = -0.5
	o := agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: 64}}
	return compare(t, w, "tuned,fifo", Learned("learned", fixture.Must(agent.Train(t.Context(), problem, o))))
}

func TestLearnsDL2sWorkload(t *testing.T) {
	ev := learnFromAPoorStart(t, "dl2",
		"speeds", fixture.Data(t, "dl2/reference/speed_rbf.csv"), "test-trace", fixture.Data(t, "dl2/reference/traces/small_*"))
	start, learned := meanJCT(ev, "tuned")/1200, meanJCT(ev, "learned")/1200
	if t.Logf("from %.2f slots to %.2f", start, learned); start < 24.8 || learned > 24.3 {
		t.Error("want a start above 24.8 slots, and an end below 24.3")
	}
}

func TestTiresiasAgreesWithPollux(t *testing.T) {
	w := load(t, "pollux", "split", "all", "speeds", fixture.Data(t, "pollux/traces"), "trace", fixture.Data(t, "pollux/workloads/*.csv"))
	fixture.Near(t, "the mean JCT", meanJCT(compare(t, w, "tiresias"), "tiresias"), 4038, 0.05)
}

func TestLearnsPhilly(t *testing.T) {
	ev := learnFromAPoorStart(t, "allreduce", "trace", fixture.Data(t, "philly/philly.csv"), "where", "cluster=6c71a0",
		"speeds", fixture.Data(t, "elasticflow/throughputs_A100"), "nodes", "4", "lengths", "known")
	start, learned, m := meanJCT(ev, "tuned"), meanJCT(ev, "learned"), ev.Subject().Summary
	if t.Logf("from %.0f s to %.0f s", start, learned); learned > 0.8*start || learned > meanJCT(ev, "fifo") || m.Unfinished+m.TrainedOn > 0 {
		t.Errorf("want a fifth less than the start, and less than fifo: %+v", m)
	}
}

func TestLogsGoThroughTrainAndEval(t *testing.T) {
	for path, logged := range map[string]bool{"helios/cluster_log.head44.csv": true, "tiresias/60_job.csv": false, "itp/cluster01.csv": false} {
		w := load(t, "allreduce", "trace", fixture.Data(t, path), "hold", "120")
		if ev := compare(t, w, "fifo", train(t, w, 2)); ev.Subject().Summary.Unfinished > 0 || (ev.Row(AsLogged) != nil) != logged {
			t.Errorf("%s: %v", path, ev.Table())
		}
	}
}

// With one power law for all jobs and no later arrivals, heSRPT's total JCT has a closed form.
func TestTrainingNearsHeSRPTsOptimum(t *testing.T) {
	const gpus, exponent = 128, 0.5
	speeds := "model,workers,speed\n"
	for g := 1; g <= gpus; g++ {
		speeds += fmt.Sprintf("m,%d,%g\n", g, math.Pow(float64(g), exponent))
	}
	w := load(t, "pollux", "speeds", fixture.File(t, "speeds.csv", speeds), "models", "m", "requests", "1", "nodes", "1", "gpus-per-node", fmt.Sprint(gpus),
		"jobs", "6", "gap", "0", "typical", "2h", "restart", "0", "slot", "0.1", "hold", "100000")
	optimum := 0.0
	for _, e := range w.Test {
		var sizes []float64
		for _, j := range e.Jobs {
			sizes = append(sizes, j.Work)
		}
		stats.Quantile(0, sizes) // sorts them
		for i, size := range sizes {
			k, p := float64(len(sizes)-i), 1/(1-exponent)
			optimum += size * math.Pow(math.Pow(k, p)-math.Pow(k-1, p), 1/p) / math.Pow(gpus, exponent) / float64(6*len(w.Test))
		}
	}
	ev := compare(t, w, "all", train(t, w, 200))
	t.Logf("optimum %.1f, learned %.1f, hesrpt %.1f, bound %.1f", optimum, meanJCT(ev, "learned"), meanJCT(ev, "hesrpt"), meanJCT(ev, LowerBound))
	fixture.Near(t, "the learned policy's mean JCT", meanJCT(ev, "learned"), optimum, 0.02)
	if meanJCT(ev, LowerBound) > optimum || meanJCT(ev, "learned") < optimum {
		t.Error("the optimum is not between the bound and the learned policy")
	}
}

func TestBuiltinPoliciesBeatAFS(t *testing.T) {
	for _, name := range Builtins {
		ev := compare(t, load(t, name), "afs", fixture.Must(OpenEntrant(Builtin, name, 0)))
		if meanJCT(ev, Builtin) > 1.002*meanJCT(ev, "afs") {
			t.Errorf("%s: %s", name, ev.Verdict())
		}
	}
}

func TestPolicyCarriesOverToTenTimesTheCluster(t *testing.T) {
	w := load(t, "pollux", "nodes", "160", "jobs", "1600", "gap", "18s", "episodes", "1", "constant", "afs.hull=1")
	if ev := compare(t, w, "afs", fixture.Must(OpenEntrant(Builtin, "pollux", 0))); meanJCT(ev, Builtin) > 1.02*meanJCT(ev, "afs") {
		t.Error(ev.Verdict())
	}
}

func TestMeasures(t *testing.T) {
	trace := fixture.File(t, "two.csv", "job_id,submit,duration,gpus,start\n1,0,600,8,0\n2,0,300,8,1000\n")
	ev := compare(t, load(t, "allreduce", "trace", trace, "split", "all", "nodes", "1", "restart", "0", "elastic-range", "1"), "fifo")
	m := ev.Row("fifo").Summary
	for name, c := range map[string][2]stats.Optional{
		"mean JCT": {m.MeanJCT, 750}, "p99": {m.P99JCT, 900}, "makespan": {m.Makespan, 900}, "GPU-hours": {m.GPUHours, 2}, "slowdown": {m.MeanSlowdown, 2},
		"queueing": {m.MeanQueue, 300}, "longest wait": {m.LongestWait, 600}, "utilisation": {m.Utilisation, 1},
		"fairness": {m.WorstFairness, 900 / (300 * 1500.0 / 900)}, "as logged": {ev.Row(AsLogged).Summary.MeanJCT, 950},
	} {
		fixture.Near(t, name, float64(c[0]), float64(c[1]), 1e-9)
	}
}

func TestScenarioSurvivesItsFile(t *testing.T) {
	s := fixture.Must(Open("pollux"))
	fixture.Check(t, s.Set("where", "cluster=6214e9", "note=a, b: #c"))
	fixture.Check(t, s.Set("trace", "/logs/it's 1e3.csv"))
	fixture.Check(t, s.Set("slot", "0.25"))
	if again := fixture.Must(Open(fixture.File(t, "s.yaml", fixture.Must(s.YAML())))); fmt.Sprint(again) != fmt.Sprint(s) {
		t.Errorf("wrote %+v\nand read %+v", s, again)
	}
}

func FuzzScenario(f *testing.F) {
	f.Add(fixture.Must(fixture.Must(Open("dl2")).YAML()))
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parseScenario("s.yaml", []byte(text)); err == nil && !isBuiltin(s.Base) {
			t.Errorf("accepted the scenario %q", s.Base)
		}
	})
}
