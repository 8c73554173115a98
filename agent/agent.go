// Package agent learns policies: the bid policy by evolution strategies, the
// window policy by imitation and PPO, and a heuristic's constants by search.
//
// All randomness derives from the seed and the iteration, and all schedules count
// iterations. So a run gives the same bytes on any number of threads, and whether
// or not it was stopped and resumed.
package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/traces"
)

// A Problem is what there is to learn from. It holds no test job.
type Problem struct {
	Config env.Config
	Parts  []traces.Episode
	Seed   uint64 // of the validation windows, which all training seeds share

	// ValidationJobs is about how many jobs to validate on, if not the agent's default.
	ValidationJobs int

	// Pinned holds the constants of heuristics that are not to be fitted.
	Pinned map[string]heuristic.Constants

	// Fitted, if set, holds the constants that [Fit] gives for this problem, which saves fitting them again.
	Fitted map[string]heuristic.Constants

	// Scenario describes the problem, and Speeds holds its measured speeds. Both are stored with the policy.
	Scenario string
	Speeds   json.RawMessage

	// Generated tells that no test trace can contain the jobs.
	Generated bool
}

// trainingConfig returns the settings under which the training jobs are played.
func (p *Problem) trainingConfig() env.Config {
	c := p.Config
	c.Prior = c.Prior.ForTraining()
	return c
}

func (p *Problem) sampler() traces.Sampler {
	return traces.NewSampler(p.Parts, p.Config.Cluster().Capacity())
}

// Validation returns fixed windows of about so many jobs in all.
func (p *Problem) Validation(jobs int) [][]job.Job {
	s := p.sampler()
	return s.Validation(min(max(jobs/s.WindowJobs(), 4), 64), seed.Rand(p.Seed, streamValidation))
}

// Streams of random numbers.
const (
	streamValidation = iota + 1
	streamInit
	streamNoise
	streamEpisode
	streamShuffle
)

// Learning holds the settings that decide what a run learns. Zero means the default.
type Learning struct {
	Agent   string `yaml:"agent" json:"agent" help:"what to learn (default bid)" choices:"bid|window"`
	Seed    uint64 `yaml:"seed" json:"seed" help:"seed of the learner"`
	Width   int    `yaml:"width" json:"width" help:"units in a hidden layer (default 32 for bid, 256 for window)"`
	Depth   int    `yaml:"depth" json:"depth" help:"hidden layers (default 2)"`
	Pairs   int    `yaml:"pairs" json:"pairs" help:"bid: pairs of perturbed policies in an iteration (default 16)"`
	Teacher string `yaml:"teacher" json:"teacher" help:"window: the heuristic to imitate (default tuned)"`
	Imitate int    `yaml:"imitate" json:"imitate" help:"window: iterations of imitation before PPO (default 150)"`
}

// A Budget says when a run stops. If both limits are set, the first one reached counts.
type Budget struct {
	Iterations int         `yaml:"iterations" json:"iterations" help:"stop at this iteration, counting those before a resume"`
	Time       job.Seconds `yaml:"time" json:"time" help:"stop after learning this long, once the heuristics are fitted (default 30s)"`
}

// OrDefault returns the budget or, if it sets no limit, the default.
func (b Budget) OrDefault() Budget { return cmp.Or(b, Budget{Time: 30}) }

// Hardware says where a run computes.
type Hardware struct {
	Threads int           `yaml:"threads" help:"threads to use (default all cores)"`
	Device  nn.DeviceName `yaml:"device" help:"where networks run (default auto: the faster of cpu and cuda)"`
}

func (h Hardware) threads() int { return parallel.Threads(h.Threads) }

// Options configure [Train].
type Options struct {
	Learning `yaml:",inline"`
	Budget   `yaml:",inline"`
	Hardware `yaml:",inline"`
	Init     string `yaml:"init" path:"true" help:"fine-tune the policy of this run, in place of starting from the tuned heuristic"`

	Dir    string   `yaml:"-"` // the run's folder
	Resume bool     `yaml:"-"` // go on from the folder's checkpoint
	Force  bool     `yaml:"-"` // replace an earlier run in the folder, once this one is complete
	Inputs []string `yaml:"-"` // files that were read, which must not be replaced
	Group  Group    `yaml:"-"` // the processes that share the work; nil for this one alone

	Say      func(string)  `yaml:"-"` // is told what the run is doing
	Progress func(Metrics) `yaml:"-"` // is told of each iteration
}

const maxPairs = 1 << 16

// complete fills in the defaults, from a policy to start from if there is one.
func (l Learning) complete(init *Policy) (Learning, error) {
	if init != nil {
		l.Agent, l.Width, l.Depth = cmp.Or(l.Agent, init.Agent), cmp.Or(l.Width, init.Spec.Width), cmp.Or(l.Depth, init.Spec.Depth)
		if l.Agent != init.Agent || l.Width != init.Spec.Width || l.Depth != init.Spec.Depth {
			return l, errors.New("`init`: `agent`, `width` and `depth` are those of its policy; leave them out")
		}
	}
	l.Agent, l.Depth = cmp.Or(l.Agent, "bid"), cmp.Or(l.Depth, 2)
	if l.Agent == "bid" {
		l.Width, l.Pairs = cmp.Or(l.Width, 32), cmp.Or(l.Pairs, 16)
		if l.Teacher != "" || l.Imitate != 0 {
			return l, errors.New("`teacher` and `imitate` are for `agent: window`")
		}
	} else {
		l.Width, l.Teacher = cmp.Or(l.Width, 256), cmp.Or(l.Teacher, heuristic.Tuned)
		if init != nil {
			l.Imitate = cmp.Or(l.Imitate, 1) // gives the new critic a start
		}
		l.Imitate = cmp.Or(l.Imitate, 150)
		if _, err := heuristic.Find(l.Teacher); err != nil {
			return l, fmt.Errorf("`teacher`: %w", err)
		}
	}
	if l.Pairs > maxPairs {
		return l, fmt.Errorf("`pairs` must be at most %d", maxPairs)
	}
	return l, l.spec(true).Validate()
}

func (l Learning) spec(lengthsKnown bool) nn.Spec {
	if l.Agent == "window" {
		return window.Spec(l.Width, l.Depth)
	}
	return bid.Spec(l.Width, l.Depth, lengthsKnown)
}
