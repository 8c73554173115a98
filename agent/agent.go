// Package agent learns scheduling policies.
//
// [Train] takes a [Problem] and returns the [Policy] that did best in validation. The
// setting agent chooses the kind of policy, and the setting learner chooses the
// [Learner] that improves its weights. By default the bid policy learns by evolution
// strategies, and the window policy learns by imitation and PPO. [RegisterLearner]
// adds other learners. [Fit] finds the constants of heuristics by search.
//
// All randomness derives from the seed and the iteration, and all schedules count
// iterations. A run therefore gives the same bytes on any number of threads, whether
// or not it was stopped and resumed.
package agent

import (
	"encoding/json"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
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
}

// These keys keep apart the streams of random numbers that derive from one seed.
const (
	streamValidation = iota + 1
	streamInit
	streamNoise
	streamEpisode
	streamShuffle
)

// These constants limit the number of validation windows.
const (
	minValidationWindows = 4
	maxValidationWindows = 64
)

// Validation returns fixed windows of training jobs, which together hold roughly the given number of jobs.
func (p *Problem) Validation(jobs int) [][]job.Job {
	sampler := p.sampler()
	windows := min(max(jobs/sampler.WindowJobs(), minValidationWindows), maxValidationWindows)
	return sampler.Validation(windows, seed.Rand(p.Seed, streamValidation))
}

func (p *Problem) sampler() traces.Sampler {
	return traces.NewSampler(p.Parts, p.Config.Cluster().Capacity())
}

// trainingConfig returns the settings under which the training jobs are played.
func (p *Problem) trainingConfig() env.Config {
	config := p.Config
	config.Prior = config.Prior.ForTraining()
	return config
}
