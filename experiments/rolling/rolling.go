// Package rolling readies policies for an evaluation over rolling origins. A run that has learned from a
// log has seen the test jobs of the log's earlier origins, so at those origins it is trained again.
package rolling

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/settings"
)

// A Request is what a user has asked to evaluate.
type Request struct {
	Selection experiments.Selection
	Origins   int

	// Entrants and Scenario are what the selection's OpenEntrants gave for the names in Policies.
	Policies []string
	Entrants []experiments.Entrant
	Scenario experiments.Scenario
}

// A Study is an evaluation over rolling origins that has been checked, and has not begun.
type Study struct {
	// Scenarios holds the scenario at each origin, the earliest first.
	Scenarios []experiments.Scenario

	// Notes say what happens to each policy.
	Notes []string

	entrants []experiments.Entrant
	runs     []run
}

// A run is an entrant that has learned from the log, with the settings that train it again.
type run struct {
	index    int // This is the run's place among the entrants.
	scenario experiments.Scenario
	options  agent.Options
}

// New checks a request. It reads the logs and the runs, and writes nothing.
func New(r Request) (*Study, error) {
	scenarios, err := r.Scenario.AtOrigins(r.Origins)
	if err != nil {
		return nil, err
	}
	last, err := scenarios[len(scenarios)-1].Load() // The last origin has every job of the logs.
	if err != nil {
		return nil, err
	}
	s := &Study{Scenarios: scenarios, entrants: r.Entrants}
	for i, e := range r.Entrants {
		switch {
		case e.Heuristic != nil:
			// Each evaluation fits the heuristics by itself.
		case e.Learned == nil || r.Policies[i] == experiments.Builtin || !hasLearnedFrom(e.Learned, last):
			s.notef("%s plays as it is at every origin.", e.Name)
		case e.Learned.Others > 0:
			s.notef("%s plays as it is at every origin, since a run does not store the scenarios of `also`.", e.Name)
		default:
			if err := s.addRun(i, r.Policies[i]); err != nil {
				return nil, err
			}
		}
	}
	if len(s.runs) > 0 && r.nodesComeFromRun() {
		err = s.forgetSizedNodes(r.Scenario)
	}
	return s, err
}

func (s *Study) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// hasLearnedFrom reports whether a policy was trained on any job of a workload.
func hasLearnedFrom(p *agent.Policy, w *experiments.Workload) bool {
	for _, e := range slices.Concat(w.Train, w.Test) {
		if slices.ContainsFunc(e.Jobs, p.TrainedOn) {
			return true
		}
	}
	return false
}

// addRun reads the stored settings of an entrant, whose path is that of its run's folder or of the policy in it.
func (s *Study) addRun(index int, path string) error {
	e := s.entrants[index]
	dir := path
	if filepath.Base(path) == agent.PolicyFile {
		dir = filepath.Dir(path)
	}
	options, err := agent.ReadOptions(dir)
	if err != nil {
		return fmt.Errorf("`policy` %s has learned from this log, so `origins` must train it again; "+
			"name the folder of its run, which has its settings (%w)", path, err)
	}
	scenario, err := experiments.ScenarioOf(e.Learned)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, run{index: index, scenario: scenario, options: options})
	s.notef("%s has learned from this log, so it is trained again, with its stored settings, "+
		"on the jobs before each origin.", e.Name)
	return nil
}

// nodesComeFromRun reports whether the user left the size of the cluster to the scenario of a run.
func (r Request) nodesComeFromRun() bool {
	setsNodes := func(a settings.Assignment) bool { return a.Key == "nodes" || a.Key == "pool" }
	return r.Selection.Name == "" && !slices.ContainsFunc(r.Selection.Overrides, setsNodes)
}

// forgetSizedNodes lets each origin size its own cluster, if a run's cluster was sized from the log, later jobs
// included. A run stores only the size, so the cluster counts as sized if sizing it again gives that size.
func (s *Study) forgetSizedNodes(ofRun experiments.Scenario) error {
	if len(ofRun.Pools) > 0 {
		return nil // Pools are never sized from a log.
	}
	unsized := ofRun
	unsized.Nodes = 0
	w, err := unsized.Load()
	if err != nil || w.Scenario.Nodes != ofRun.Nodes {
		return err
	}
	for i := range s.Scenarios {
		s.Scenarios[i].Nodes = 0
	}
	s.notef("The run's cluster is the one that the whole log's load gives, so it is sized again at each origin. "+
		"To keep it, set `nodes: %d`.", ofRun.Nodes)
	return nil
}

// Entrants returns the entrants for one of the study's scenarios. The runner trains and keeps
// the runs that are trained again, and is told where each of them is.
func (s *Study) Entrants(
	ctx context.Context, at experiments.Scenario, runner sweep.Runner,
) ([]experiments.Entrant, error) {
	entrants := slices.Clone(s.entrants)
	for _, r := range s.runs {
		e := &entrants[r.index]
		problem, err := r.problemAt(at)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Name, err)
		}
		if e.Learned.Inputs.Match(problem) {
			say(runner, "%s was trained on just the jobs before this origin, so it plays as it is.", e.Name)
			continue
		}
		say(runner, "Training %s again.", e.Name)
		learned, dir, err := runner.Train(ctx, e.Name, at.Origin, problem, r.options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Name, err)
		}
		say(runner, "Its run is kept in %s.", dir)
		*e = experiments.Learned(e.Name, learned)
		e.Budget = r.options.Budget
		e.Curve, _ = agent.ReadMetrics(dir) // Only a report uses the metrics, and it can do without them.
	}
	return entrants, nil
}

// problemAt returns what the run would have learned from at an origin. The jobs
// are those of the evaluation's scenario, and all other settings are the run's own.
func (r run) problemAt(at experiments.Scenario) (*agent.Problem, error) {
	s := r.scenario
	s.Trace = at.Trace
	s.TestTrace = nil
	s.Options = at.Options
	s.Split = at.Split
	s.Origin = at.Origin
	if at.Nodes == 0 && len(at.Pools) == 0 {
		s.Nodes = 0
	}
	w, err := s.Load()
	if err != nil {
		return nil, err
	}
	return w.Problem()
}

func say(runner sweep.Runner, format string, args ...any) {
	if runner.Say != nil {
		runner.Say(fmt.Sprintf(format, args...))
	}
}
