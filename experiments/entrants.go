package experiments

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/build"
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

	Learned   *agent.Policy        // if it is a learned policy
	Curve     []agent.Metrics      // of its training, if its run's folder is at hand
	Heuristic *heuristic.Heuristic // if it is a heuristic
	Constants heuristic.Constants  // of that heuristic
}

// Config returns the settings under which the entrant plays, given those of its scenario.
func (e Entrant) Config(c env.Config) env.Config {
	if e.Heuristic != nil && e.Heuristic.StandsForToday {
		c.MaxWait = 0
	}
	if e.Learned != nil && e.Learned.NoPrior {
		c.Prior = nil
	}
	return c
}

// withConstants returns the entrant of a heuristic, playing with some constants.
func (e Entrant) withConstants(c heuristic.Constants, gpuPrice float64) Entrant {
	h := *e.Heuristic
	e.Constants = h.Complete(c)
	e.New = func() policy.Policy { return h.New(c, gpuPrice) }
	return e
}

// Unfitted returns the entrant ready to play with no training jobs at hand. A
// heuristic gets the constants that the scenario sets, and defaults for the rest.
func (s Scenario) Unfitted(e Entrant) (Entrant, error) {
	pinned, err := s.pinned()
	if e.Heuristic != nil {
		e = e.withConstants(pinned[e.Heuristic.Name], s.GPUPrice)
	}
	return e, err
}

// Learned returns the entrant of a learned policy.
func Learned(name string, p *agent.Policy) Entrant {
	return Entrant{Name: name, New: p.New, Learned: p}
}

// Builtin is the name of the policy that ships for a scenario.
const Builtin = "builtin"

// ExecTimeout is how long a scheduler in another process may take over one answer, by default.
const ExecTimeout = 10 * time.Second

// OpenEntrant returns the entrant that the setting policy names: a run's folder, a policy's
// file, a heuristic, builtin for the policy of a built-in scenario, or exec:COMMAND.
// A heuristic has its default constants until [Workload.Compare] fits them.
func OpenEntrant(name, scenario string, timeout time.Duration) (Entrant, error) {
	if command, ok := strings.CutPrefix(name, "exec:"); ok {
		return Entrant{Name: name, New: func() policy.Policy { return &external.Policy{Command: command, Timeout: timeout} }}, nil
	}
	if h, err := heuristic.Find(name); err == nil && !isRun(name) {
		return Entrant{Name: h.Name, Heuristic: &h}.withConstants(nil, 0), nil
	}
	load, source := agent.LoadPolicy, name
	if name == Builtin {
		load, source = BuiltinPolicy, scenario
	}
	p, err := load(source)
	if err != nil {
		return Entrant{}, fmt.Errorf("`policy` %s: %w", name, err)
	}
	e := Learned(RunName(name), p)
	e.Curve, _ = agent.ReadMetrics(name) // the report does without
	return e, nil
}

// isRun reports whether a path is a run's folder or a policy's file.
func isRun(path string) bool {
	_, err := agent.LoadPolicy(path)
	return !errors.Is(err, fs.ErrNotExist)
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

// Heuristics returns the heuristics that the setting against names. All of them, the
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
				return nil, fmt.Errorf("`against`: %w, all or none", err)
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

// Compare evaluates candidates against the heuristics that the setting against would name.
func (w *Workload) Compare(ctx context.Context, candidates []Entrant, against []string, o Options) (*Evaluation, error) {
	heuristics, err := w.Scenario.Heuristics(against)
	if err != nil {
		return nil, err
	}
	entrants := slices.Clone(candidates)
	for _, h := range heuristics {
		isCandidate := func(e Entrant) bool { return e.Heuristic != nil && e.Heuristic.Name == h.Name }
		if !slices.ContainsFunc(candidates, isCandidate) {
			entrants = append(entrants, Entrant{Name: h.Name, Kind: Baseline, Heuristic: &h})
		}
	}
	if err := w.fitHeuristics(ctx, entrants, agent.Hardware{Threads: o.Threads}); err != nil {
		return nil, err
	}
	return Evaluate(ctx, w, entrants, o)
}

// fitHeuristics gives the heuristics among the entrants their constants, and notes where those came from.
func (w *Workload) fitHeuristics(ctx context.Context, entrants []Entrant, hardware agent.Hardware) error {
	problem, err := w.Problem()
	if err != nil {
		return err
	}
	constants, note, err := w.constantsFor(ctx, problem, entrants, hardware)
	if err != nil {
		return err
	}
	for i, e := range entrants {
		if e.Heuristic == nil {
			continue
		}
		chosen := constants[e.Heuristic.Name]
		if pinned := problem.Pinned[e.Heuristic.Name]; pinned != nil {
			chosen = pinned
		} else if len(e.Heuristic.Knobs) > 0 {
			w.notef("%s", note)
		}
		entrants[i] = e.withConstants(chosen, w.Scenario.GPUPrice)
	}
	return nil
}

// constantsFor returns constants that were fitted to training jobs, never to test
// jobs. A policy that this build trained on this very problem has them stored.
func (w *Workload) constantsFor(
	ctx context.Context, problem *agent.Problem, entrants []Entrant, hardware agent.Hardware,
) (constants map[string]heuristic.Constants, note string, err error) {
	const fitted = "The heuristics' constants were fitted to the training jobs."
	var heuristics []heuristic.Heuristic
	inputs := problem.Fingerprints()
	for _, e := range entrants {
		if p := e.Learned; p != nil && p.Inputs == inputs && p.Build == build.ID() {
			return p.Constants, fitted, nil
		}
		if e.Heuristic != nil {
			heuristics = append(heuristics, *e.Heuristic)
		}
	}
	if w.HeldOut {
		constants, err = agent.Fit(ctx, problem, heuristics, hardware)
		return constants, fitted, err
	}
	if e := firstLearned(entrants); e != nil {
		note = fmt.Sprintf("With no training jobs at hand, the heuristics use the constants stored with %s.", e.Name)
		return e.Learned.Constants, note, nil
	}
	return nil, "With no training jobs at hand, the heuristics use their default constants.", nil
}

func firstLearned(entrants []Entrant) *Entrant {
	if i := slices.IndexFunc(entrants, func(e Entrant) bool { return e.Learned != nil }); i >= 0 {
		return &entrants[i]
	}
	return nil
}
