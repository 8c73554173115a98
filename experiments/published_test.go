package experiments_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
)

// TestPublishedSchedulersMatchTheirOriginals compares mean JCTs with those of the authors' simulators.
func TestPublishedSchedulersMatchTheirOriginals(t *testing.T) {
	if testing.Short() {
		t.Skip("this plays 24 workloads")
	}
	polluxSpeeds, siaSpeeds := fixture.Data(t, "pollux/traces"), fixture.Data(t, "sia/traces")
	for _, c := range []struct {
		heuristic, scenario, workloads string
		speeds                         []string
		want                           float64
	}{
		{"sia", "sia", "sia/workloads/philly", []string{polluxSpeeds, siaSpeeds}, 2382},
		{"gavel", "sia", "sia/workloads/philly", []string{polluxSpeeds, siaSpeeds}, 6725},
		{"pollux", "pollux", "pollux/workloads", []string{polluxSpeeds}, 2751},
	} {
		t.Run(c.heuristic, func(t *testing.T) {
			s := fixture.Must(experiments.Open(c.scenario))
			s.Speeds = c.speeds
			for n := 1; n <= 8; n++ {
				s.Trace = append(s.Trace, fixture.Data(t, fmt.Sprintf("%s/workload-%d.csv", c.workloads, n)))
			}
			fixture.Check(t, s.Set("split", "all"))
			fixture.Check(t, s.Set("batch", "adaptive"))
			ev := compare(t, fixture.Must(s.Load()), c.heuristic)
			t.Logf("the mean JCT is %.0f", meanJCT(ev, c.heuristic))
			fixture.Near(t, "the mean JCT", meanJCT(ev, c.heuristic), c.want, 0.05)
		})
	}
}

func TestSiaScenarioNeedsNoDataAndKeepsAboveItsBound(t *testing.T) {
	w := load(t, "sia", changes{"jobs": "30", "episodes": "2", "models": "cifar10/2048,bert/384,deepspeech2/320"})
	var entrants []experiments.Entrant
	for _, name := range []string{"sia-informed", "sia", "gavel"} {
		entrants = append(entrants, fixture.Must(experiments.OpenEntrant(name, "sia", 0)))
	}
	ev := fixture.Must(experiments.Evaluate(t.Context(), w, entrants, experiments.Options{Threads: 1}))
	var jcts []float64
	for _, row := range []string{experiments.LowerBound, "sia-informed", "sia", "gavel"} {
		jcts = append(jcts, meanJCT(ev, row))
	}
	if !slices.IsSorted(jcts) || jcts[0] <= 0 {
		t.Errorf("the bound, sia-informed, sia and gavel have mean JCTs of %.0f", jcts)
	}
}

func TestSettingsOfTrainingAreChecked(t *testing.T) {
	for _, c := range []struct{ scenario, key, value, says string }{
		{"ps", "batch", "adaptive", "no job has a model whose gradients were measured"},
		{"sia", "speed-error", "0.2", "set `report-noise`"},
		{"sia", "report-noise", "20", "report-noise"},
		{"sia", "slowdown", "brt=2", `unknown model "brt"`},
		{"sia", "slowdown", "bert", "write MODEL=X"},
		{"sia", "model-restart", "bert=soon", "write MODEL=TIME"},
		{"sia", "speeds", t.TempDir(), "holds neither"},
	} {
		s := fixture.Must(experiments.Open(c.scenario))
		err := s.Set(c.key, c.value)
		if err == nil {
			_, err = s.Load()
		}
		fixture.Refused(t, err, c.says)
	}
}

func TestTrainingOnATwinIsFlagged(t *testing.T) {
	const header = "name,time,application,num_replicas,batch_size\n"
	var trained, twins, others strings.Builder
	for i := range 12 {
		fmt.Fprintf(&trained, "cifar10-%d,%d,cifar10,6,2048\n", i, 100*i)
		fmt.Fprintf(&twins, "cifar10-%d,%d,cifar10,12,4096\n", i, 100*i)
		fmt.Fprintf(&others, "cifar10-%d,%d,cifar10,12,4096\n", i, 100*i+1)
	}
	workload := func(test string) *experiments.Workload {
		return load(t, "sia", changes{
			"trace":      fixture.File(t, "train.csv", header+trained.String()),
			"test-trace": fixture.File(t, "test.csv", header+test),
		})
	}
	learned := train(t, workload(others.String()), 1)
	for test, want := range map[string]int{twins.String(): 12, others.String(): 0} {
		ev := compare(t, workload(test), "none", learned)
		if got := ev.Row(learned.Name).Summary.TrainedOn; got != want {
			t.Errorf("%d jobs are flagged, want %d", got, want)
		}
	}
}
