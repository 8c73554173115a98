package experiments

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/external"
	"github.com/allot-sched/allot/policy/heuristic"
)

// A Kind says what part a row plays in an evaluation.
type Kind int

// The kinds of row.
const (
	Candidate Kind = iota // A candidate is a policy under test, which is compared with all other rows.
	Baseline              // A baseline is a heuristic for the candidates to beat.
	Reference             // A reference is not played. It is the log or the lower bound.
)

// An Entrant is a policy to evaluate. A policy of one's own needs only Name and New.
type Entrant struct {
	Name string
	Kind Kind

	// New returns the policy for one episode. A policy that is an io.Closer is closed after the episode.
	New func() policy.Policy

	// If InTurn is set, the episodes are played one after another, in order. That is for a policy
	// that cannot be copied, such as one in another process that draws random numbers.
	InTurn bool

	// Learned is set for a learned policy. Curve and Budget then hold the metrics
	// and the limits of its training, if the run's folder is at hand.
	Learned *agent.Policy
	Curve   []agent.Metrics
	Budget  agent.Budget

	// MeanName, if set, names the row of the mean over this policy and its other seeds, which must all set it.
	MeanName string

	// Heuristic is set for a built-in heuristic, which plays with Constants.
	Heuristic *heuristic.Heuristic
	Constants heuristic.Constants
}

// Learned returns the entrant of a learned policy.
func Learned(name string, p *agent.Policy) Entrant {
	return Entrant{Name: name, New: p.New, Learned: p}
}

// Config returns the settings under which the entrant plays, given the settings of its scenario.
func (e Entrant) Config(c env.Config) env.Config {
	if e.Heuristic != nil && e.Heuristic.StandsForToday {
		c = c.WithoutRules()
	}
	if e.Learned != nil && e.Learned.NoPrior {
		c.Prior = nil
	}
	return c
}

// withConstants returns the entrant of a heuristic, set to play with the given constants.
func (e Entrant) withConstants(constants heuristic.Constants, gpuPrice float64) Entrant {
	h := *e.Heuristic
	e.Constants = h.Complete(constants)
	e.New = func() policy.Policy { return h.New(constants, gpuPrice) }
	return e
}

// firstLearned returns the first entrant that is a learned policy, or nil.
func firstLearned(entrants []Entrant) *Entrant {
	for i := range entrants {
		if entrants[i].Learned != nil {
			return &entrants[i]
		}
	}
	return nil
}

const (
	// Builtin is the name of the general policy, which ships with Allot.
	Builtin = "builtin"

	// ExecPrefix begins the name of a scheduler in another process. The command follows the prefix.
	ExecPrefix = "exec:"

	// ExecTimeout is how long a scheduler in another process may take over one answer, by default.
	ExecTimeout = 10 * time.Second
)

// OpenEntrant returns the entrant that the setting policy names. The name is a run's folder, a policy's
// file, a heuristic, exec:COMMAND, or [Builtin] for the general policy in a built-in scenario.
// The timeout limits each answer of a command. NAME=exec:COMMAND gives the command's entrant a name.
//
// A heuristic has its default constants until [Workload.Compare] fits them.
func OpenEntrant(name, scenario string, timeout time.Duration) (Entrant, error) {
	if shownAs, command, ok := CutCommand(name); ok {
		start := func() policy.Policy { return &external.Policy{Command: command, Timeout: timeout} }
		return Entrant{Name: shownAs, New: start}, nil
	}
	if h, err := heuristic.Find(name); err == nil && !isRun(name) {
		e := Entrant{Name: h.Name, Heuristic: &h}
		return e.withConstants(nil, 0), nil
	}
	p, err := loadPolicy(name, scenario)
	if err != nil {
		return Entrant{}, fmt.Errorf("`policy` %s: %w", name, err)
	}
	e := Learned(RunName(name), p)
	e.Curve, _ = agent.ReadMetrics(name) // Only a report uses the metrics, and it can do without them.
	if options, err := agent.ReadOptions(filepath.Dir(agent.PolicyPath(name))); err == nil && name != Builtin {
		e.Budget = options.Budget
	}
	return e, nil
}

// CutCommand reports whether the setting policy has the form exec:COMMAND or NAME=exec:COMMAND.
// If so, it returns the name under which the scheduler is shown, and the command.
func CutCommand(policy string) (name, command string, ok bool) {
	if command, ok := strings.CutPrefix(policy, ExecPrefix); ok {
		return policy, command, true
	}
	name, command, ok = strings.Cut(policy, "="+ExecPrefix)
	return name, command, ok && name != ""
}

func loadPolicy(name, scenario string) (*agent.Policy, error) {
	if name == Builtin {
		return BuiltinPolicy(scenario)
	}
	return agent.LoadPolicy(name)
}

// isRun reports whether a path is a run's folder or a policy's file.
func isRun(path string) bool {
	_, err := agent.LoadPolicy(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// RunName returns the name under which a stored policy is shown. That is the
// name of its run's folder, or the name of its file if the file was renamed.
func RunName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if filepath.Base(path) == agent.PolicyFile {
		path = filepath.Dir(path)
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(agent.PolicyFile))
}
