package experiments_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/fixture"
)

func checkSays(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("got %q, want it to contain %q", text, want)
	}
}

func namedHeuristic(name string) experiments.Entrant {
	return fixture.Must(experiments.OpenEntrant(name, "allreduce", 0))
}

// The objective does not change how fifo and today schedule, so it must not change what an operator is told of them.
func TestAnOperatorsIntervalIsOfTheMeanJCTUnderAnyObjective(t *testing.T) {
	changed := changes{"trace": fixture.ClusterLog(t, 300, "red", "blue"), "nodes": "2"}
	plain := compare(t, load(t, "allreduce", changed), "today", namedHeuristic("fifo"))
	want := plain.Comparisons[0]
	for key, value := range (changes{"weight": "red=50", "objective": "makespan", "gpu-price": "3600"}) {
		changed[key] = value
		ev := compare(t, load(t, "allreduce", changed), "today", namedHeuristic("fifo"))
		delete(changed, key)
		im := impact.Of(ev)
		got := summary.Change(im.Comparison)
		if got != summary.Change(want) || got == summary.Change(ev.Comparisons[0]) {
			t.Errorf("with %s the change is %s, want %s", key, got, summary.Change(want))
		}
		doubted := strings.Contains(strings.Join(summary.Doubts(im), " "), "from chance")
		if doubted != (want.Verdict == experiments.Inconclusive) {
			t.Errorf("with %s the doubts are %q, but the verdict is %s", key, summary.Doubts(im), want.Verdict)
		}
	}
}

func TestAHeuristicThatIsNamedAsAPolicyCanBeTheBestHeuristic(t *testing.T) {
	w := load(t, "allreduce", changes{"jobs": "40", "episodes": "1", "constant": "afs.hull=1"})
	ev := compare(t, w, "fifo", builtin("allreduce"), namedHeuristic("afs"))
	checkSays(t, summary.Verdict(ev), "the best heuristic, afs")
	if role := ev.RoleOf(ev.Row("afs")); role != experiments.HeuristicRole {
		t.Errorf("afs is a %s", role)
	}
	checkSays(t, summary.Verdict(compare(t, w, "fifo", namedHeuristic("afs"))), "the best heuristic, fifo")
}

func TestTheBoundIsNotClaimedOfARowThatIsBelowIt(t *testing.T) {
	trace := fixture.File(t, "short.csv", "job_id,submit,duration,gpus,start\n1,1,20,1,1\n")
	w := load(t, "allreduce", changes{"trace": trace, "split": "all"})
	candidates := []experiments.Entrant{builtin("allreduce")}
	ev := fixture.Must(w.Compare(t.Context(), candidates, []string{"today"}, experiments.Options{NoCurves: true}))
	checkSays(t, summary.Verdict(ev), "no scheduler with the same `slot` and `restart` could")
}

func TestTheAssumptionsHaveEachModelsRestartAndTheErrorOfLengths(t *testing.T) {
	w := load(t, "ps", changes{"jobs": "4", "episodes": "1", "model-restart": "vgg-16=2h", "length-error": "0.2"})
	table := fmt.Sprint(summary.Settings(compare(t, w, "fifo")))
	checkSays(t, table, "costs 2 h for vgg-16 and 30 s for any other model")
	checkSays(t, table, "with a relative error of 0.2")
}

func TestASettingWithNoEffectIsNoted(t *testing.T) {
	log := fixture.File(t, "log.csv", "job_id,submit,duration,gpus,user\n1,0,60,1,ann\n")
	for _, test := range []struct {
		scenario string
		changed  changes
		unused   string
	}{
		{"allreduce", changes{"trace": log, "split": "all", "rigid": "user=ann", "curves": "poor"}, ""},
		{"allreduce", changes{"trace": log, "split": "all", "gap": "1m", "episodes": "3"}, "gap episodes"},
		{"allreduce", changes{"trace": log, "split": "all", "length-error": "0.2"}, "length-error"},
		{"dl2", changes{"length-error": "0.2", "repair": "1h", "node-failures": "9d", "restart": "1m"}, ""},
		{"dl2", changes{"rigid": "user=ann", "repair": "1h", "curves": "poor"}, "rigid repair curves"},
		{"sia", changes{"restart": "5m", "report-noise": "0.1"}, "restart"},
	} {
		w := load(t, test.scenario, test.changed)
		var keys []string
		for _, note := range w.UnusedSettings() {
			checkSays(t, strings.Join(w.Notes, " "), note)
			keys = append(keys, strings.Trim(strings.Fields(note)[0], "`"))
		}
		if got := strings.Join(keys, " "); got != test.unused {
			t.Errorf("with %v the unused settings are %q, want %q", test.changed, got, test.unused)
		}
	}
}
