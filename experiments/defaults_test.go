package experiments

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

func TestLengthsOfATraceAreUnknown(t *testing.T) {
	log := fixture.File(t, "log.csv", "submit,duration,gpus\n0,5,1\n1,5,1\n2,5,1\n")
	stated := fixture.File(t, "stated.csv", "submit,model,work\n0,wlm,5\n1,wlm,5\n2,wlm,5\n")
	for _, c := range []struct {
		want     env.Lengths
		settings []string
	}{
		{"known", []string{"ps"}}, {"unknown", []string{"allreduce"}}, {"unknown", []string{"ps", "trace", log}},
		{"unknown", []string{"pollux", "test-trace", log}}, {"unknown", []string{"dl2", "trace", log}},
		{"known", []string{"dl2", "trace", stated}}, {"known", []string{"ps", "trace", log, "lengths", "known"}},
	} {
		if got := load(t, c.settings[0], c.settings[1:]...).Scenario.Lengths; got != c.want {
			t.Errorf("%v: lengths are %s", c.settings, got)
		}
	}
	inherited := fixture.Must(ScenarioOf(fixture.Must(BuiltinPolicy("ps"))))
	fixture.Check(t, inherited.Set("trace", log))
	if got := fixture.Must(inherited.Load()).Scenario.Lengths; got != "unknown" {
		t.Errorf("a policy of generated jobs makes a trace's lengths %s", got)
	}
}

func TestMaxWaitDoesNotHandicapFIFO(t *testing.T) {
	settings := []string{"nodes", "2", "episodes", "1"}
	free := compare(t, load(t, "allreduce", settings...), "fifo,srtf")
	limited := compare(t, load(t, "allreduce", append(settings, "max-wait", "30m")...), "fifo,srtf")
	if meanJCT(limited, "fifo") != meanJCT(free, "fifo") || meanJCT(limited, "srtf") == meanJCT(free, "srtf") {
		t.Errorf("without a limit: %v\nwith one: %v", free.Table(), limited.Table())
	}
}

// Each model has its own length, so a policy that has seen the training jobs knows the very first test job's.
func TestEveryPolicyGetsTheTrainingPrior(t *testing.T) {
	w := load(t, "dl2", "lengths", "unknown", "episodes", "1")
	var guess float64
	spy := Entrant{Name: "spy", New: func() policy.Policy {
		return policy.Func(func(obs *env.Observation, plan *env.Plan) {
			if guess == 0 {
				guess = obs.Jobs[0].Remaining
			}
			heuristic.SRTF(obs, plan)
		})
	}}
	compare(t, w, "none", spy)
	fixture.Near(t, "the first guess", guess, w.Test[0].Jobs[0].Duration, 0.5)
}

func TestPolicyCarriesItsSpeeds(t *testing.T) {
	speeds := fixture.File(t, "speeds.csv", "model,workers,speed\nm,1,1\nm,8,5\n")
	w := load(t, "allreduce", "speeds", speeds, "jobs", "10", "episodes", "1")
	learned := train(t, w, 1)
	want := meanJCT(compare(t, w, "none", learned), "learned")
	path := filepath.Join(t.TempDir(), "alone.safetensors")
	fixture.Check(t, learned.Learned.Save(path))
	fixture.Check(t, os.Remove(speeds))

	moved := fixture.Must(OpenEntrant(path, "", 0))
	again := fixture.Must(fixture.Must(ScenarioOf(moved.Learned)).Load())
	fixture.Near(t, "the mean JCT without the speeds' file", meanJCT(compare(t, again, "none", moved), "alone"), want, 0)
}

func TestAnotherBuildsConstantsAreFittedAgain(t *testing.T) {
	w := load(t, "allreduce", "jobs", "10", "episodes", "1")
	learned := train(t, w, 1)
	learned.Learned.Constants["tetris"]["weight"] = 77
	if got := compare(t, w, "tetris", learned).Row("tetris").Constants["weight"]; got != 77 {
		t.Errorf("this build's stored constant was not reused: %g", got)
	}
	learned.Learned.Build = "another"
	if got := compare(t, w, "tetris", learned).Row("tetris").Constants["weight"]; got == 77 {
		t.Error("another build's constant was reused")
	}
}

func TestBuiltinConstantsAreUpToDate(t *testing.T) {
	for _, name := range Builtins {
		problem, stored := fixture.Must(load(t, name).Problem()), fixture.Must(BuiltinPolicy(name))
		fitted := fixture.Must(agent.Fit(t.Context(), problem, heuristic.All, agent.Hardware{}))
		if stored.Inputs != problem.Fingerprints() || !reflect.DeepEqual(stored.Constants, fitted) {
			t.Errorf("%s: run scenarios/remake.sh; stored %v, fitted %v", name, stored.Constants, fitted)
		}
	}
}
