package experiments_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

// dl2Slot is the length in seconds of a slot, in which DL2 gives its JCTs.
const dl2Slot = 1200

func TestReplicasAgreeWithDL2(t *testing.T) {
	evaluations := map[string]*experiments.Evaluation{}
	for size, nodes := range map[string]string{"small": "48", "medium": "96", "large": "500"} {
		w := load(t, "dl2", changes{
			"nodes":  nodes,
			"split":  "all",
			"speeds": fixture.Data(t, "dl2/reference/speed_rbf.csv"),
			"trace":  fixture.Data(t, "dl2/reference/traces/"+size+"_*"),
		})
		evaluations[size] = compare(t, w, "drf-dl2,fifo-dl2,optimus-dl2")
	}

	// These are the columns of the reference, whose episodes and jobs count from 1.
	const (
		sizeColumn = iota
		episodeColumn
		schedulerColumn
		jobColumn
		jctColumn
	)
	layout := &table.Layout{Required: []string{"jct_slots"}}
	reference := fixture.Must(table.Open(fixture.Data(t, "dl2/reference/jct.csv"), table.Locale{}, layout))
	defer reference.Close()
	checked := 0
	for reference.Next() {
		replica := strings.ToLower(reference.Text(schedulerColumn)) + "-dl2"
		row := evaluations[reference.Text(sizeColumn)].Row(replica)
		if row == nil {
			continue
		}
		checked++
		result := row.Results[reference.Count(episodeColumn)-1][reference.Count(jobColumn)-1]
		what := fmt.Sprint("the JCT of line ", reference.Line())
		fixture.Near(t, what, result.JCT()/dl2Slot, reference.Number(jctColumn), 1e-9)
	}
	const replicas, episodes, jobs = 3, 3, 60 + 60 + 200
	if checked != replicas*episodes*jobs {
		t.Errorf("checked %d jobs", checked)
	}
}

func TestTiresiasAgreesWithPollux(t *testing.T) {
	w := load(t, "pollux", changes{
		"split":  "all",
		"speeds": fixture.Data(t, "pollux/traces"),
		"trace":  fixture.Data(t, "pollux/workloads/*.csv"),
	})
	fixture.Near(t, "the mean JCT", meanJCT(compare(t, w, "tiresias"), "tiresias"), 4038, 0.05)
}

// learnFromAPoorStart trains from a tuned heuristic that favours long jobs, and returns the evaluation on the
// held-out jobs. The fitted heuristic is so good that a learner which did nothing would pass any test.
func learnFromAPoorStart(t *testing.T, scenario string, iterations int, changed changes) *experiments.Evaluation {
	changed["constant"] = "tuned.urgency=-0.5"
	w := load(t, scenario, changed)
	problem := fixture.Must(w.Problem())
	problem.Fitted = heuristic.Defaults()
	problem.Fitted[heuristic.Tuned]["urgency"] = -0.5
	return compare(t, w, "tuned,fifo", trainOn(t, problem, iterations))
}

func TestLearnsDL2sWorkload(t *testing.T) {
	ev := learnFromAPoorStart(t, "dl2", 64, changes{
		"speeds":     fixture.Data(t, "dl2/reference/speed_rbf.csv"),
		"test-trace": fixture.Data(t, "dl2/reference/traces/small_*"),
	})
	start := meanJCT(ev, "tuned") / dl2Slot
	learned := meanJCT(ev, "learned") / dl2Slot
	t.Logf("from %.2f slots to %.2f", start, learned)
	if start < 24.8 || learned > 24.3 {
		t.Error("want a start above 24.8 slots, and an end below 24.3")
	}
}

func TestLearnsPhilly(t *testing.T) {
	ev := learnFromAPoorStart(t, "allreduce", 4, changes{
		"trace":   fixture.Data(t, "philly/philly.csv"),
		"where":   "cluster=6c71a0",
		"speeds":  fixture.Data(t, "elasticflow/throughputs_A100"),
		"nodes":   "4",
		"lengths": "known",
	})
	start := meanJCT(ev, "tuned")
	learned := meanJCT(ev, "learned")
	t.Logf("from %.0f s to %.0f s", start, learned)
	m := ev.Subject().Summary
	if learned > 0.8*start || learned > meanJCT(ev, "fifo") || m.Unfinished > 0 || m.TrainedOn > 0 {
		t.Errorf("want a fifth less than the start, and less than fifo: %+v", m)
	}
}

func TestLogsGoThroughTrainAndEval(t *testing.T) {
	logsStarts := map[string]bool{
		"helios/cluster_log.head44.csv": true,
		"tiresias/60_job.csv":           false,
		"itp/cluster01.csv":             false,
	}
	for path, wantLogged := range logsStarts {
		w := load(t, "allreduce", changes{"trace": fixture.Data(t, path), "hold": "120"})
		ev := compare(t, w, "fifo", train(t, w, 2))
		hasLogged := ev.Row(experiments.AsLogged) != nil
		if ev.Subject().Summary.Unfinished > 0 || hasLogged != wantLogged {
			t.Errorf("%s: %v", path, summary.Table(ev))
		}
	}
}

// optimalMeanJCT returns heSRPT's mean JCT, which is optimal for jobs that arrive together and
// have the speed gpus^exponent. With p = 1/(1-exponent), the total JCT is the sum of
//
//	work * (k^p - (k-1)^p)^(1/p) / gpus^exponent
//
// over all jobs, where k is a job's rank from the most work down.
func optimalMeanJCT(jobs []job.Job, gpus, exponent float64) float64 {
	var works []float64
	for _, j := range jobs {
		works = append(works, j.Work)
	}
	slices.Sort(works)
	p := 1 / (1 - exponent)
	total := 0.0
	for i, work := range works {
		k := float64(len(works) - i)
		total += work * math.Pow(math.Pow(k, p)-math.Pow(k-1, p), 1/p) / math.Pow(gpus, exponent)
	}
	return total / float64(len(jobs))
}

func TestTrainingNearsHeSRPTsOptimum(t *testing.T) {
	const gpus, exponent = 128, 0.5
	speeds := "model,workers,speed\n"
	for workers := 1; workers <= gpus; workers++ {
		speeds += fmt.Sprintf("m,%d,%g\n", workers, math.Pow(float64(workers), exponent))
	}
	w := load(t, "pollux", changes{
		"speeds": fixture.File(t, "speeds.csv", speeds), "models": "m", "requests": "1",
		"nodes": "1", "gpus-per-node": strconv.Itoa(gpus),
		"jobs": "6", "gap": "0", "typical": "2h",
		"restart": "0", "slot": "0.1", "hold": "100000",
	})
	optimum := 0.0
	for _, e := range w.Test {
		optimum += optimalMeanJCT(e.Jobs, gpus, exponent) / float64(len(w.Test))
	}
	ev := compare(t, w, "all", trainOn(t, fixture.Must(w.Problem()), 200))
	learned := meanJCT(ev, "learned")
	bound := meanJCT(ev, experiments.LowerBound)
	t.Logf("optimum %.1f, learned %.1f, hesrpt %.1f, bound %.1f", optimum, learned, meanJCT(ev, "hesrpt"), bound)
	fixture.Near(t, "the learned policy's mean JCT", learned, optimum, 0.02)
	if bound > optimum || learned < optimum {
		t.Error("the optimum is not between the bound and the learned policy")
	}
}

func TestBuiltinPoliciesBeatAFS(t *testing.T) {
	for _, name := range experiments.Builtins {
		ev := compare(t, load(t, name, nil), "afs", builtin(name))
		if meanJCT(ev, experiments.Builtin) > 1.002*meanJCT(ev, "afs") {
			t.Errorf("%s: %s", name, summary.Verdict(ev))
		}
	}
}

func TestPolicyCarriesOverToTenTimesTheCluster(t *testing.T) {
	w := load(t, "pollux", changes{
		"nodes": "160", "jobs": "1600", "gap": "18s", "episodes": "1", "constant": "afs.hull=1",
	})
	ev := compare(t, w, "afs", builtin("pollux"))
	if meanJCT(ev, experiments.Builtin) > 1.02*meanJCT(ev, "afs") {
		t.Error(summary.Verdict(ev))
	}
}
