package resume_test

import (
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/resume"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/settings"
)

func set(key, value string) []settings.Assignment {
	return []settings.Assignment{{Key: key, Values: []string{value}}}
}

// storedRun returns a folder with the settings of a run on the scenario dl2, with seed 7 and 50 iterations.
func storedRun(t *testing.T) string {
	dir := t.TempDir()
	scenario := fixture.Must(fixture.Must(experiments.Open("dl2")).YAML())
	o := agent.Options{Learning: agent.Learning{Seed: 7}, Budget: agent.Budget{Iterations: 50}}
	fixture.Check(t, agent.WriteSettings(dir, scenario, &o))
	return dir
}

func TestRequestOverridesTheStoredSettings(t *testing.T) {
	request := resume.Request{
		Dir:      storedRun(t),
		Resume:   true,
		Scenario: experiments.Selection{Overrides: set("nodes", "24")},
		Training: set("time", "10s"),
	}
	s, o, err := request.Settings()
	fixture.Check(t, err)
	if s.Base != "dl2" || s.Nodes != 24 {
		t.Errorf("the scenario is %s on %d nodes, want dl2 on 24", s.Base, s.Nodes)
	}
	if o.Seed != 7 || o.Budget != (agent.Budget{Time: 10}) {
		t.Errorf("the seed is %d and the budget %+v, want the stored seed and only the new limit", o.Seed, o.Budget)
	}
}

func TestNewRunIgnoresTheStoredSettings(t *testing.T) {
	s, o, err := resume.Request{Dir: storedRun(t)}.Settings()
	fixture.Check(t, err)
	if s.Base != experiments.Builtins[0] || o.Seed != 0 {
		t.Errorf("the scenario is %s and the seed %d, want the defaults", s.Base, o.Seed)
	}
}

func TestEmptyFolderResumesOnlyIfTheRunIsDescribed(t *testing.T) {
	request := resume.Request{Dir: t.TempDir(), Resume: true}
	_, _, err := request.Settings()
	fixture.Refused(t, err, "there is no run in")

	request.Scenario.Name = "pollux"
	_, _, err = request.Settings()
	fixture.Check(t, err)
}

func TestImpossibleRequestsAreRefused(t *testing.T) {
	_, _, err := resume.Request{Resume: true}.Settings()
	fixture.Refused(t, err, "needs the run's folder")

	_, _, err = resume.Request{Training: set("iterations", "0")}.Settings()
	fixture.Refused(t, err, "must be above 0")

	_, _, err = resume.Request{Dir: storedRun(t), Resume: true, Training: set("init", "other")}.Settings()
	fixture.Refused(t, err, "did not start from that policy")
}
