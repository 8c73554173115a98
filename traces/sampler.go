package traces

import (
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/job"
)

// A Sampler cuts windows for training and validation out of training jobs.
type Sampler struct {
	parts    []Episode
	capacity job.Resources
	load     float64 // of all parts
}

// NewSampler returns a sampler for a cluster's capacity.
func NewSampler(parts []Episode, capacity job.Resources) Sampler {
	return Sampler{parts, capacity, Load(capacity, parts...)}
}

// WindowJobs returns the most jobs in a window: enough to fill the cluster for a
// while, if the parts are that long.
func (s Sampler) WindowJobs() int {
	longest := 0
	for _, p := range s.parts {
		longest = max(longest, len(p.Jobs))
	}
	return min(max(320, 2*s.capacity.GPUs), 2000, longest)
}

// window returns the window at a position from 0 to 1 along all parts.
func (s Sampler) window(position float64) (part, window Episode) {
	total := 0
	for _, p := range s.parts {
		total += len(p.Jobs)
	}
	at := int(position * float64(total))
	for _, part = range s.parts {
		if at < len(part.Jobs) {
			break
		}
		at -= len(part.Jobs)
	}
	n := min(s.WindowJobs(), len(part.Jobs))
	first := min(at*(len(part.Jobs)-n+1)/len(part.Jobs), len(part.Jobs)-n)
	return part, Episode{part.Name, part.Jobs[first : first+n]}
}

// Draw returns a varied window in the memory of dst. A policy that saw only the
// past as it happened would learn its accidents, so the window's load changes
// and, half the time, so does which job arrives when.
func (s Sampler) Draw(dst []job.Job, rng *rand.Rand) []job.Job {
	return s.vary(dst, rng.Float64(), rng)
}

func (s Sampler) vary(jobs []job.Job, position float64, rng *rand.Rand) []job.Job {
	part, window := s.window(position)
	jobs = append(jobs[:0], window.Jobs...)
	if rng.IntN(2) == 0 {
		// Runs of neighbours move together, since users submit like jobs in a row.
		for i := 0; i < len(jobs); {
			from := rng.IntN(len(part.Jobs))
			for _, j := range part.Jobs[from:min(from+1+rng.IntN(16), len(part.Jobs), from+len(jobs)-i)] {
				j.Submit = jobs[i].Submit
				jobs[i] = j
				i++
			}
		}
	}
	factor := math.Exp(0.3 * rng.NormFloat64())
	if window.Span() > 0 && rng.IntN(2) == 0 {
		factor *= s.contendedSpan(jobs) / window.Span()
	}
	stretch(jobs, factor)
	return jobs
}

// contendedSpan returns the span over which jobs must arrive to offer the load
// of all parts. Most of a real trace's load is in a few long jobs, so most windows
// by themselves leave the cluster idle, and teach nothing. A job counts only up to
// the span, or one long job would spread all the others thin.
func (s Sampler) contendedSpan(jobs []job.Job) float64 {
	span := math.Inf(1)
	for range 8 {
		span = busyTime(s.capacity, jobs, span) / s.load
	}
	return span
}

// Validation returns n fixed windows, spread evenly over the parts. Up to half
// are as they happened, and the others are varied.
func (s Sampler) Validation(n int, rng *rand.Rand) [][]job.Job {
	plain := 0
	for _, p := range s.parts {
		plain += (len(p.Jobs) + s.WindowJobs() - 1) / s.WindowJobs()
	}
	plain = min(plain, n/2)
	windows := make([][]job.Job, n)
	for i := range windows {
		if i < plain {
			_, window := s.window((float64(i) + 0.5) / float64(plain))
			windows[i] = window.Jobs
		} else {
			windows[i] = s.vary(nil, (float64(i-plain)+0.5)/float64(n-plain), rng)
		}
	}
	return windows
}
