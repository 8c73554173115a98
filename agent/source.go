package agent

import (
	"math/rand/v2"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// A source is one problem, divided into the earlier jobs, which learning sees, and the latest, which it does not.
type source struct {
	sampler  traces.Sampler // This cuts windows out of the earlier jobs.
	training env.Config

	validation [][]job.Job // These are fixed windows of the latest jobs.
	validating env.Config
}

// newSource divides a problem, and makes validation windows that together hold roughly the given number of jobs.
func newSource(p *Problem, validationJobs int) *source {
	earlier, latest := traces.HoldOut(p.Parts)
	all := p.sampler()
	s := &source{
		sampler:    all.Of(earlier),
		validation: fixedWindows(all.Of(latest), validationJobs, p.Seed),
		validating: p.Config,
	}
	if p.Config.Prior != nil && (p.Config.Lengths != env.Known || p.Config.Online()) {
		// Validation is to be like a test, so its prior has not seen its jobs either.
		s.validating.Prior = cluster.FitPrior(traces.JobsOf(earlier)...)
	}
	s.training = s.validating
	s.training.Prior = s.validating.Prior.ForTraining()
	return s
}

// maxSharedWindowJobs limits the training windows of a run with several problems. Every
// problem counts alike, and the longest logs would otherwise take most of the time.
const maxSharedWindowJobs = 1200

// These constants limit the number of fixed windows.
const (
	minFixedWindows = 4
	maxFixedWindows = 64
)

// fixedWindows returns windows that together hold roughly the given number of jobs.
func fixedWindows(sampler traces.Sampler, jobs int, key uint64) [][]job.Job {
	const fewestJobs = 320 // A request for few jobs shortens the windows, but not below this.
	sampler = sampler.Limit(max(jobs/minFixedWindows, fewestJobs))
	windows := min(max(jobs/sampler.WindowJobs(), minFixedWindows), maxFixedWindows)
	return sampler.Validation(windows, seed.Rand(key, streamValidation))
}

// drawSource returns the index of a random source.
func (r *Run) drawSource(rng *rand.Rand) int {
	if len(r.sources) == 1 {
		return 0
	}
	return rng.IntN(len(r.sources))
}
