// Package agent learns scheduling policies.
//
// [Train] takes a [Problem], learns from its earlier jobs and validates on its latest. It returns the
// [Policy] that did best in validation, or its starting policy if none really did better. The
// setting agent chooses the kind of policy, and the setting learner chooses the
// [Learner] that improves its weights. By default the bid policy learns from marginal values and
// then by evolution strategies, and the window policy learns by imitation and PPO. [RegisterLearner]
// adds other learners. [Fit] finds the constants of heuristics by search.
//
// All randomness derives from the seed and the iteration, and all schedules count
// iterations. A run therefore gives the same bytes on any number of threads, whether
// or not it was stopped and resumed.
package agent

import (
	"encoding/json"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

// A Problem is what there is to learn from. It holds no test job.
type Problem struct {
	Config env.Config
	Parts  []traces.Episode // Parts holds the training part of each trace.

	// Seed chooses the validation windows. Runs with different learning seeds share those windows.
	Seed uint64

	// ValidationJobs is roughly how many jobs to validate on. Zero means the agent's default.
	ValidationJobs int

	// Pinned holds the constants of heuristics that are not to be fitted.
	Pinned map[string]heuristic.Constants

	// Fitted, if set, holds the constants that [Fit] gives for this problem, which saves fitting them again.
	Fitted map[string]heuristic.Constants

	// Scenario describes the problem, and Speeds holds its measured speeds. Both are stored with the policy.
	Scenario string
	Speeds   json.RawMessage

	// Generated is true if the jobs were generated, so that no test trace can contain them.
	Generated bool

	// General, if set, is the policy from which a run starts, unless the run asks for another kind of network.
	General *Policy

	// Others lists more problems for the same policy to learn. Each counts as much as this one. The
	// policy stores the scenario, the prior and the heuristics' constants of this problem alone.
	Others []Problem
}

// These keys keep apart the streams of random numbers that derive from one seed.
const (
	streamValidation = iota + 1
	streamInit
	streamNoise
	streamEpisode
	streamShuffle
	streamHandOver
)

// all returns the problem and its others.
func (p *Problem) all() []*Problem {
	all := []*Problem{p}
	for i := range p.Others {
		all = append(all, &p.Others[i])
	}
	return all
}

func (p *Problem) sampler() traces.Sampler {
	return traces.NewSampler(p.Parts, p.Config.Capacity())
}

// hidesLengths reports whether lengths are unknown in the problem and in all of its others.
func (p *Problem) hidesLengths() bool {
	return !slices.ContainsFunc(p.all(), func(one *Problem) bool { return one.Config.Lengths == env.Known })
}
