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

// Stored returns the settings with which the run in a folder goes on. The error
// is [fs.ErrNotExist] if the folder holds no run.
func Stored(dir string) (s experiments.Scenario, o agent.Options, err error) {
	folder := filepath.Join(dir, settingsFolder)
	if o, err = agent.ReadOptions(folder); err == nil {
		s, err = experiments.Open(filepath.Join(folder, agent.ScenarioFile))
		return s, o, err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return s, o, err
	}
	// Without stored settings, the run's policy tells what it was trained on.
	policy, err := agent.LoadPolicy(dir)
	if err != nil {
		return s, o, err
	}
	s, err = experiments.ScenarioOf(policy)
	s.Trace, s.TestTrace = nil, nil
	return s, o, err
}

// storeSettings keeps the settings for a restart, once it is clear that they continue the same run.
func (f *follower) storeSettings(continues bool) error {
	if continues {
		if err := f.checkSameScenario(); err != nil {
			return err
		}
	}
	text, err := f.scenario.YAML()
	if err != nil {
		return err
	}
	speeds, err := f.scenario.EncodedSpeeds()
	if err != nil {
		return err
	}
	f.settings = fmt.Sprintf("%016x", seed.Text(text+string(speeds)+build.ID()))
	if err := os.MkdirAll(f.path(settingsFolder), 0o777); err != nil {
		return err
	}
	return agent.WriteSettings(f.path(settingsFolder), text, &f.training)
}

// checkSameScenario refuses to publish a policy for other rules in place of the
// run's own. The cluster's size, and how its files are read, may change.
func (f *follower) checkSameScenario() error {
	stored, _, err := Stored(f.training.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	rules := func(s experiments.Scenario) string {
		s.Trace = []string{f.inbox.Inbox}
		s = s.WithDefaultLengths()
		return fmt.Sprintf("%s (objective %s, GPU price %g, lengths %s, slot %v, restart %v)",
			s.Base, s.Measure, s.GPUPrice, s.Lengths, s.Slot, s.Restart)
	}
	if before, now := rules(stored), rules(f.scenario); before != now {
		return fmt.Errorf("%s learns the scenario %s, not %s; leave out the flags that differ, or choose another `out`",
			f.training.Dir, before, now)
	}
	return nil
}
