package experiments

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/external"
	"github.com/allot-sched/allot/policy/heuristic"
)

// A Kind says what part a row plays in an evaluation.
type Kind int

// The kinds of row.
const (
	Candidate Kind = iota // a policy under test, which is compared with all others
	Baseline
	Reference // not played here: the log, or the lower bound
)

// An Entrant is a policy to evaluate.
type Entrant struct {
	Name string
	Kind Kind

	// New returns the policy for one episode. If that is an io.Closer, it is
	// closed afterwards.
	New func() policy.Policy

	Learned   *agent.Policy       // if it is a learned policy
	Curve     []agent.Metrics     // of its training, if its run's folder is at hand
	Constants heuristic.Constants // if it is a heuristic
}

// Learned returns the entrant of a learned policy.
func Learned(name string, p *agent.Policy) Entrant {
	return Entrant{Name: name, New: p.New, Learned: p}
}

// Builtin is the name of the policy that ships for a scenario.
const Builtin = "builtin"

// ExecTimeout is how long a scheduler in another process may take over one answer, by default.
const ExecTimeout = 10 * time.Second

// OpenEntrant returns the entrant that --policy names: a run's folder, a policy's
// file, builtin for the policy of a built-in scenario, or exec:COMMAND.
func OpenEntrant(name, scenario string, timeout time.Duration) (Entrant, error) {
	if command, ok := strings.CutPrefix(name, "exec:"); ok {
		return Entrant{Name: name, New: func() policy.Policy { return &external.Policy{Command: command, Timeout: timeout} }}, nil
	}
	load, source := agent.LoadPolicy, name
	if name == Builtin {
		load, source = BuiltinPolicy, scenario
	}
	p, err := load(source)
	if err != nil {
		return Entrant{}, fmt.Errorf("--policy %s: %w", name, err)
	}
	e := Learned(RunName(name), p)
	e.Curve, _ = agent.ReadMetrics(name) // the report does without
	return e, nil
}

// RunName returns the name of a run's policy: that of its folder.
func RunName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if filepath.Base(path) == agent.PolicyFile {
		path = filepath.Dir(path)
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(agent.PolicyFile))
}

// Heuristics returns the heuristics that --against names. All of them, the
// default, includes DL2's replicas only in that scenario.
func (s Scenario) Heuristics(names []string) (chosen []heuristic.Heuristic, err error) {
	if len(names) == 0 {
		names = []string{"all"}
	}
	for _, name := range names {
		more := slices.DeleteFunc(slices.Clone(heuristic.All), func(h heuristic.Heuristic) bool { return name == "none" || h.Replica && s.Base != "dl2" })
		if name != "all" && name != "none" {
			h, err := heuristic.Find(strings.TrimSpace(name))
			if err != nil {
				return nil, fmt.Errorf("--against: %w, all or none", err)
			}
			more = []heuristic.Heuristic{h}
		}
		for _, h := range more {
			if !slices.ContainsFunc(chosen, func(c heuristic.Heuristic) bool { return c.Name == h.Name }) {
				chosen = append(chosen, h)
			}
		}
	}
	return chosen, nil
}

// Compare evaluates candidates against the heuristics that --against would name.
func (w *Workload) Compare(ctx context.Context, candidates []Entrant, against []string, o Options) (*Evaluation, error) {
	heuristics, err := w.Scenario.Heuristics(against)
	if err != nil {
		return nil, err
	}
	baselines, err := w.baselines(ctx, heuristics, candidates, agent.Hardware{Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	return Evaluate(ctx, w, slices.Concat(candidates, baselines), o)
}

// baselines returns heuristics with constants that were fitted to training jobs,
// never to test jobs, and notes where those came from. A candidate that was
// trained on this very problem has them stored.
func (w *Workload) baselines(ctx context.Context, heuristics []heuristic.Heuristic, candidates []Entrant, h agent.Hardware) ([]Entrant, error) {
	problem, err := w.Problem()
	if err != nil {
		return nil, err
	}
	constants, note := map[string]heuristic.Constants{}, "With no training jobs at hand, the heuristics use their default constants."
	inputs, same := problem.Fingerprints(), false
	for _, c := range slices.Backward(candidates) {
		if c.Learned != nil && !same {
			constants, same = c.Learned.Constants, c.Learned.Inputs == inputs
			note = fmt.Sprintf("With no training jobs at hand, the heuristics use the constants stored with %s.", c.Name)
		}
	}
	if w.HeldOut && !same {
		if constants, err = agent.Fit(ctx, problem, heuristics, h); err != nil {
			return nil, err
		}
	}
	if w.HeldOut || same {
		note = "The heuristics' constants were fitted to the training jobs."
	}
	var entrants []Entrant
	for _, h := range heuristics {
		chosen := h.Complete(constants[h.Name])
		if problem.Pinned[h.Name] != nil {
			chosen = h.Complete(problem.Pinned[h.Name])
		} else if len(h.Knobs) > 0 && !slices.Contains(w.Notes, note) {
			w.Notes = append(w.Notes, note)
		}
		entrants = append(entrants, Entrant{Name: h.Name, Kind: Baseline, Constants: chosen, New: func() policy.Policy { return h.New(chosen, w.Scenario.Objective) }})
	}
	return entrants, nil
}
