package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/internal/seed"
)

// settingsFolder, in the run's folder, holds the scenario and the options that were last given.
const settingsFolder = "settings"

// Follows reports whether a folder is that of a run which follows traces.
func Follows(dir string) bool {
	_, err := readRecord(dir)
	return err == nil
}

// Stored returns the settings with which the run in a folder goes on following traces.
// The error is [fs.ErrNotExist] if the folder holds no run.
func Stored(dir string) (experiments.Scenario, agent.Options, error) {
	folder := filepath.Join(dir, settingsFolder)
	o, err := agent.ReadOptions(folder)
	if errors.Is(err, fs.ErrNotExist) {
		s, err := scenarioOfPolicy(dir)
		return s, agent.Options{}, err
	}
	if err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	s, err := experiments.Open(filepath.Join(folder, agent.ScenarioFile))
	return s, o, err
}

// scenarioOfPolicy returns the scenario, without its traces, on which the policy in a folder
// was trained. That scenario serves for a run that has not followed traces so far.
func scenarioOfPolicy(dir string) (experiments.Scenario, error) {
	policy, err := agent.LoadPolicy(dir)
	if err != nil {
		return experiments.Scenario{}, err
	}
	s, err := experiments.ScenarioOf(policy)
	s.Trace = nil
	s.TestTrace = nil
	return s, err
}

// storeSettings keeps the settings for a restart, and computes their hash.
func (f *follower) storeSettings() error {
	text, err := f.scenario.YAML()
	if err != nil {
		return err
	}
	speeds, err := f.scenario.EncodedSpeeds()
	if err != nil {
		return err
	}
	f.settingsHash = fmt.Sprintf("%016x", seed.Text(text+string(speeds)+build.ID()))
	if err := os.MkdirAll(f.path(settingsFolder), 0o777); err != nil {
		return err
	}
	return agent.WriteSettings(f.path(settingsFolder), text, &f.training)
}

// checkSameRules refuses to publish a policy for other rules in place of the run's own
// policy. The cluster's size, and the way in which files are read, may change.
func (f *follower) checkSameRules() error {
	stored, _, err := Stored(f.training.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	before := f.describeRules(stored)
	now := f.describeRules(f.scenario)
	if before != now {
		return fmt.Errorf("%s learns the scenario %s, not %s; "+
			"leave out the settings that differ, or choose another `out`", f.training.Dir, before, now)
	}
	return nil
}

// describeRules lists the settings of a scenario that must stay the same throughout a run.
func (f *follower) describeRules(s experiments.Scenario) string {
	s.Trace = []string{f.inbox.dir} // Every pass reads a trace, and so gets a trace's default for lengths.
	s = s.WithDefaultLengths()
	return fmt.Sprintf("%s (objective %s, GPU price %g, lengths %s, slot %v, restart %v)",
		s.Base, s.Measure, s.GPUPrice, s.Lengths, s.Slot, s.Restart)
}
