package experiments_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
)

const threeLoggedJobs = "submit,duration,gpus\n0,5,1\n1,5,1\n2,5,1\n"

func ExampleScenario_Load() {
	s, err := experiments.Open("dl2")
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Set("nodes", "24"); err != nil {
		log.Fatal(err)
	}
	w, err := s.Load()
	if err != nil {
		log.Fatal(err)
	}
	gpus := w.Scenario.Cluster().Capacity().GPUs
	fmt.Println(len(w.Test), "test episodes of", len(w.Test[0].Jobs), "jobs on", gpus, "GPUs")
	// Output: 10 test episodes of 60 jobs on 48 GPUs
}

func TestScenarioSurvivesItsFile(t *testing.T) {
	s := fixture.Must(experiments.Open("pollux"))
	fixture.Check(t, s.Set("where", "cluster=6214e9", "note=a, b: #c"))
	fixture.Check(t, s.Set("trace", "/logs/it's 1e3.csv"))
	fixture.Check(t, s.Set("slot", "0.25"))
	path := fixture.File(t, "s.yaml", fixture.Must(s.YAML()))
	again := fixture.Must(experiments.Open(path))
	if fmt.Sprint(again) != fmt.Sprint(s) {
		t.Errorf("wrote %+v\nand read %+v", s, again)
	}
}

func FuzzScenario(f *testing.F) {
	f.Add(fixture.Must(fixture.Must(experiments.Open("dl2")).YAML()))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := experiments.ParseScenario("s.yaml", []byte(text))
		if err == nil && !slices.Contains(experiments.Builtins, s.Base) {
			t.Errorf("accepted the scenario %q", s.Base)
		}
	})
}

func TestLengthsOfATraceAreUnknown(t *testing.T) {
	logged := fixture.File(t, "log.csv", threeLoggedJobs)
	stated := fixture.File(t, "stated.csv", "submit,model,work\n0,wlm,5\n1,wlm,5\n2,wlm,5\n")
	tests := []struct {
		scenario string
		changed  changes
		want     env.Lengths
	}{
		{scenario: "ps", want: env.Known},
		{scenario: "allreduce", want: env.Unknown},
		{scenario: "ps", changed: changes{"trace": logged}, want: env.Unknown},
		{scenario: "pollux", changed: changes{"test-trace": logged}, want: env.Unknown},
		{scenario: "dl2", changed: changes{"trace": logged}, want: env.Unknown},
		{scenario: "dl2", changed: changes{"trace": stated}, want: env.Known},
		{scenario: "ps", changed: changes{"trace": logged, "lengths": "known"}, want: env.Known},
	}
	for _, test := range tests {
		if got := load(t, test.scenario, test.changed).Scenario.Lengths; got != test.want {
			t.Errorf("%s with %v: lengths are %s", test.scenario, test.changed, got)
		}
	}

	inherited := fixture.Must(experiments.ScenarioOf(builtin("ps").Learned))
	fixture.Check(t, inherited.Set("trace", logged))
	if got := fixture.Must(inherited.Load()).Scenario.Lengths; got != env.Unknown {
		t.Errorf("a policy of generated jobs makes a trace's lengths %s", got)
	}
}

func TestPolicyCarriesItsSpeeds(t *testing.T) {
	speeds := fixture.File(t, "speeds.csv", "model,workers,speed\nm,1,1\nm,8,5\n")
	w := load(t, "allreduce", changes{"speeds": speeds, "jobs": "10", "episodes": "1"})
	learned := train(t, w, 1)
	want := meanJCT(compare(t, w, "none", learned), "learned")
	path := filepath.Join(t.TempDir(), "alone.safetensors")
	fixture.Check(t, learned.Learned.Save(path))
	fixture.Check(t, os.Remove(speeds))

	moved, scenario, err := experiments.Selection{}.OpenEntrants([]string{path}, 0)
	fixture.Check(t, err)
	got := meanJCT(compare(t, fixture.Must(scenario.Load()), "none", moved...), "alone")
	fixture.Near(t, "the mean JCT without the speeds' file", got, want, 0)
}

func TestFingerprintFollowsSettingsAndJobsButNotPaths(t *testing.T) {
	fingerprint := func(trace string, changed changes) uint64 {
		changed["trace"] = fixture.File(t, "log.csv", trace) // Each file is in a new folder.
		return fixture.Must(load(t, "allreduce", changed).Fingerprint())
	}
	plain := fingerprint(threeLoggedJobs, changes{})
	if fingerprint(threeLoggedJobs, changes{}) != plain {
		t.Error("a copy of the trace in another folder has another fingerprint")
	}
	if fingerprint(threeLoggedJobs+"3,6,1\n", changes{}) == plain {
		t.Error("a further job leaves the fingerprint as it was")
	}
	others := changes{
		"restart": "10", "max-wait": "1h", "objective": "slowdown", "split": "all",
		"constant": "afs.hull=1", "elastic-share": "0.99", "workload-seed": "1",
	}
	for key, value := range others {
		if fingerprint(threeLoggedJobs, changes{key: value}) == plain {
			t.Errorf("the setting %s leaves the fingerprint as it was", key)
		}
	}
}

func TestLargeBackEndsAreNotLinked(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./summary", "./export").Output()
	fixture.Check(t, err)
	for path := range strings.FieldsSeq(string(out)) {
		for _, backEnd := range []string{"gorgonia.org/", "/purego", "/nn/cuda"} {
			if strings.Contains(path, backEnd) {
				t.Errorf("evaluating a heuristic links %s", path)
			}
		}
	}
}
