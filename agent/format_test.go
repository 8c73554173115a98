package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/policy/policytest"
)

// storedRuns gives the mean JCT of each run in testdata on its first test episode. Every later
// release must run the policy of each format version as the release that wrote it did, and resume its run.
var storedRuns = map[string]float64{
	"version1/bid":     3311.592,
	"version1/window":  4293.402,
	"version1/unknown": 694.6233,
	"version2/unknown": 691.3472,
}

// copyStoredRun copies a run from testdata to a new folder, and loads its workload.
func copyStoredRun(t *testing.T, name string) (dir string, w *experiments.Workload) {
	dir = t.TempDir()
	fixture.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	scenario := fixture.Must(experiments.Open(filepath.Join(dir, agent.ScenarioFile)))
	return dir, fixture.Must(scenario.Load())
}

// resumeOptions returns the options that continue the run in a folder for one more iteration.
func resumeOptions(dir string) agent.Options {
	o := fixture.Must(agent.ReadOptions(dir))
	o.Dir = dir
	o.Resume = true
	o.Iterations++
	return o
}

func TestEveryFormatVersionGivesItsResults(t *testing.T) {
	for name, want := range storedRuns {
		dir, w := copyStoredRun(t, name)
		entrant := experiments.Learned(name, fixture.Must(agent.LoadPolicy(dir)))
		episode := policytest.Case{Config: entrant.Config(w.Scenario.Config), Jobs: w.Test[0].Jobs}
		results, _, err := episode.Play(entrant.New())
		fixture.Check(t, err)
		fixture.Near(t, name+"'s mean JCT", env.Score(w.Scenario.Objective(), results), want, 1e-3)
	}
}

func TestEveryFormatVersionResumes(t *testing.T) {
	for name := range storedRuns {
		t.Run(name, func(t *testing.T) {
			dir, w := copyStoredRun(t, name)
			p := fixture.Must(w.Problem())
			if !fixture.Must(agent.LoadPolicy(dir)).Inputs.Match(p) {
				t.Error("the stored fingerprints do not match the run's own problem")
			}
			// The second resume reads what the first has written in the present format.
			for range 2 {
				o := resumeOptions(dir)
				train(t, p, o)
				if rows := len(metrics(t, dir)); rows != o.Iterations+1 {
					t.Errorf("there are %d rows of metrics after iteration %d", rows, o.Iterations)
				}
				if stored := fixture.Must(agent.ReadOptions(dir)); stored.Iterations != o.Iterations {
					t.Error("the stored options were not updated")
				}
			}
			resumed := fixture.Must(agent.LoadPolicy(dir))
			if resumed.NoPrior != (name == "version1/unknown") {
				t.Error("the policy has changed how it guesses lengths")
			}
			if resumed.Inputs != p.Fingerprints() {
				t.Error("the resumed run does not have the present fingerprints")
			}
		})
	}
}

// checkpointTensor returns a tensor of the checkpoint in a folder.
func checkpointTensor(t *testing.T, dir, name string) []byte {
	t.Helper()
	file, _, err := tensorfile.Decode([]byte(fixture.Read(t, dir, agent.CheckpointFile)), &struct{}{})
	fixture.Check(t, err)
	view, ok := file[name]
	if !ok {
		t.Fatalf("the checkpoint has no tensor %s", name)
	}
	return view.Data()
}

func TestVersion1StatesKeepTheirRoles(t *testing.T) {
	for name, second := range map[string]string{"version1/bid": "average", "version1/window": "critic"} {
		dir, w := copyStoredRun(t, name)
		o := resumeOptions(dir)
		o.Iterations-- // With its budget spent, the run only writes its checkpoint again.
		train(t, fixture.Must(w.Problem()), o)
		for before, after := range map[string]string{"state0": "state.policy", "state1": "state." + second} {
			for _, vector := range []string{".weights", ".mean", ".variance"} {
				want := checkpointTensor(t, filepath.Join("testdata", name), before+vector)
				if !slices.Equal(checkpointTensor(t, dir, after+vector), want) {
					t.Errorf("%s: %s differs from %s", name, after+vector, before+vector)
				}
			}
		}
	}
}

func TestVersion1NoticesChanges(t *testing.T) {
	changes := map[string]func(*agent.Problem, *agent.Options){
		"scenario's settings": func(p *agent.Problem, _ *agent.Options) { p.Config.Restart++ },
		"jobs of the traces":  func(p *agent.Problem, _ *agent.Options) { p.Parts[0].Jobs[0].Submit-- },
		"speeds or sizes":     func(p *agent.Problem, _ *agent.Options) { p.Parts[0].Jobs[0].Work *= 2 },
		"`step-size: 0.01`":   func(_ *agent.Problem, o *agent.Options) { o.StepSize = agent.NumberOf(0.02) },
	}
	for says, change := range changes {
		dir, w := copyStoredRun(t, "version1/bid")
		p := fixture.Must(w.Problem())
		o := resumeOptions(dir)
		change(p, &o)
		_, err := agent.Train(t.Context(), p, o)
		fixture.Refused(t, err, says)
	}
}

func FuzzDecodePolicy(f *testing.F) {
	f.Add([]byte(fixture.Read(f, "testdata/version1/bid", agent.PolicyFile)))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := agent.DecodePolicy(data)
		if err == nil && len(p.Weights) != p.Spec.Size() {
			t.Error("a policy was accepted without its weights")
		}
	})
}
