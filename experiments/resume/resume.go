// Package resume works out the settings of a training run, which may be new or may go on from a folder.
//
// A run that goes on starts from the settings that are stored in its folder, and the user's settings
// override the stored ones. A run that follows a folder of traces always goes on, even without being asked to.
package resume

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/follow"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/settings"
)

// A Request is what a user has said of a run.
type Request struct {
	// Dir is the run's folder. It is empty if the caller will choose a new folder.
	Dir string

	// Resume asks to go on with the run in the folder.
	Resume bool

	// Follow tells that the run is to follow a folder of traces, with [follow.Run].
	Follow bool

	// Scenario chooses the scenario. If it names none, a run that goes on keeps its own scenario.
	Scenario experiments.Selection

	// Training holds assignments to the settings of [agent.Options].
	Training []settings.Assignment
}

// Settings returns the scenario and the options with which to train. It writes nothing.
func (r Request) Settings() (experiments.Scenario, agent.Options, error) {
	earlier, err := r.storedRun()
	if err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	o, err := r.options(earlier)
	if err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	s, err := r.scenario(earlier)
	if err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	o.Dir = r.Dir
	o.Resume = r.Resume
	o.Inputs = r.Scenario.Inputs(s)
	return s, o, nil
}

// A storedRun holds the settings that an earlier run left in its folder.
type storedRun struct {
	scenario experiments.Scenario
	options  agent.Options
}

// storedRun returns the run with which the request goes on, or nil if the request starts a new run.
func (r Request) storedRun() (*storedRun, error) {
	if r.Resume && r.Dir == "" {
		return nil, errors.New("`resume` needs the run's folder in `out`")
	}
	followed := r.Dir != "" && follow.Follows(r.Dir)
	if followed && !r.Follow {
		return nil, fmt.Errorf("the run in %s follows a folder of traces; "+
			"give `follow` again, or choose another `out`", r.Dir)
	}
	if !followed && !r.Resume {
		return nil, nil
	}

	read := readSettings
	if r.Follow {
		read = follow.Stored
	}
	s, o, err := read(r.Dir)
	switch {
	case err == nil:
		return &storedRun{scenario: s, options: o}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case r.Resume && !r.describesRun():
		return nil, fault.InSetting("resume", "there is no run in %s", r.Dir)
	}
	// A run that was killed at once has written nothing, and so it starts again.
	return nil, nil
}

// describesRun reports whether the request says anything of the scenario or of training.
func (r Request) describesRun() bool {
	return r.Scenario.Name != "" || len(r.Scenario.Overrides) > 0 || len(r.Training) > 0
}

// readSettings returns the settings in the folder of a run that does not follow traces.
func readSettings(dir string) (experiments.Scenario, agent.Options, error) {
	o, err := agent.ReadOptions(dir)
	if err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	s, err := experiments.Open(filepath.Join(dir, agent.ScenarioFile))
	return s, o, err
}

// options applies the request to the options of the earlier run, which may be nil.
// A new limit on time or on iterations replaces the whole of the earlier budget.
func (r Request) options(earlier *storedRun) (agent.Options, error) {
	var o agent.Options
	if earlier != nil {
		o = earlier.options
	}
	limits, _ := settings.Partition(r.Training, &o.Budget)
	if len(limits) > 0 {
		o.Budget = agent.Budget{}
	}
	if err := settings.Apply(r.Training, &o); err != nil {
		return o, err
	}
	if len(limits) > 0 && o.Budget == (agent.Budget{}) {
		return o, errors.New("`time` or `iterations` must be above 0")
	}
	if earlier != nil && !r.Follow && namesAnotherRun(o.Init, earlier.options.Init) {
		return o, fault.InSetting("init", "the run in %s did not start from that policy, and `resume` keeps its "+
			"weights; leave out one of the two", r.Dir)
	}
	return o, nil
}

// namesAnotherRun reports whether a path is set, and is not that of an earlier path's run, which may have moved.
func namesAnotherRun(path, earlier string) bool {
	return path != "" && (earlier == "" || experiments.RunName(path) != experiments.RunName(earlier))
}

// scenario applies the request to the scenario that it names, or else to that of the earlier run, which may be nil.
func (r Request) scenario(earlier *storedRun) (experiments.Scenario, error) {
	if earlier != nil {
		return r.Scenario.Continue(earlier.scenario)
	}
	return r.Scenario.Open()
}
