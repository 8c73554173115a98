package traces

import (
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/job"
)

// A Sampler cuts windows for training and validation out of the training parts of traces.
// A window is a sequence of consecutive jobs of one part, long enough for a backlog to build up and clear.
type Sampler struct {
	parts    []Episode
	capacity job.Resources

	// load is the offered load to which windows are stretched.
	load float64

	// size is the most jobs that a window has.
	size int
}

const (
	// A window has a third of the longest part, but no fewer than minWindowJobs. It has no more than
	// maxWindowJobs or, on a large cluster, than jobsPerGPU for each GPU.
	windowsInPart = 3
	minWindowJobs = 600
	maxWindowJobs = 3000
	jobsPerGPU    = 4

	// maxBlockJobs is the most consecutive jobs that are moved into a window together.
	maxBlockJobs = 16

	// stretchSigma is the standard deviation of the logarithm of the factor that stretches a window's arrivals.
	stretchSigma = 0.3
)

// NewSampler returns a sampler of the parts, for a cluster with the given capacity.
func NewSampler(parts []Episode, capacity job.Resources) Sampler {
	size := max(longest(parts)/windowsInPart, minWindowJobs)
	size = min(size, max(maxWindowJobs, jobsPerGPU*capacity.GPUs))
	return Sampler{parts: parts, capacity: capacity, load: Load(capacity, parts...), size: size}
}

// longest returns the most jobs that any of some parts has.
func longest(parts []Episode) int {
	jobs := 0
	for _, part := range parts {
		jobs = max(jobs, len(part.Jobs))
	}
	return jobs
}

// Of returns a sampler of other parts, whose windows have the same size and load as those of s.
func (s Sampler) Of(parts []Episode) Sampler {
	s.parts = parts
	return s
}

// Limit returns a sampler whose windows have at most so many jobs.
func (s Sampler) Limit(jobs int) Sampler {
	s.size = min(s.size, jobs)
	return s
}

// WindowJobs returns the most jobs that a window has.
func (s Sampler) WindowJobs() int {
	return min(s.size, longest(s.parts))
}

// Draw returns a random, varied window, for which it reuses the memory of dst. A policy that saw only the past
// as it happened would learn the accidents of that past, so the window's load is changed. A part that holds
// only about one window has few accidents to offer, so half of its windows also get other jobs from the same
// part, which keep the window's times of arrival.
func (s Sampler) Draw(dst []job.Job, rng *rand.Rand) []job.Job {
	return s.variedWindow(dst, rng.Float64(), rng)
}

// Validation returns n fixed windows that are spread evenly over the parts. Up to half of the windows
// are as they happened, and the other windows are varied as by [Sampler.Draw].
func (s Sampler) Validation(n int, rng *rand.Rand) [][]job.Job {
	// There are no more unchanged windows than it takes to cover the parts.
	size := s.WindowJobs()
	covering := 0
	for _, part := range s.parts {
		covering += (len(part.Jobs) + size - 1) / size
	}
	unchanged := min(covering, n/2)
	varied := n - unchanged

	windows := make([][]job.Job, 0, n)
	for i := range unchanged {
		_, window := s.window(midpoint(i, unchanged))
		windows = append(windows, window.Jobs)
	}
	for i := range varied {
		windows = append(windows, s.variedWindow(nil, midpoint(i, varied), rng))
	}
	return windows
}

// midpoint returns the middle of the ith of n equal intervals from 0 to 1.
func midpoint(i, n int) float64 {
	return (float64(i) + 0.5) / float64(n)
}

// window returns the window at a position from 0 to 1 along all the parts, and the part that holds the window.
func (s Sampler) window(position float64) (part, window Episode) {
	part, index := s.locate(position)
	size := min(s.WindowJobs(), len(part.Jobs))

	// The index is scaled from the jobs of the part to the jobs at which a whole window can start.
	lastStart := len(part.Jobs) - size
	start := min(index*(lastStart+1)/len(part.Jobs), lastStart)
	return part, Episode{Name: part.Name, Jobs: part.Jobs[start : start+size]}
}

// locate returns the part that holds the job at a position from 0 to 1 along all the parts,
// and the index of the job in that part.
func (s Sampler) locate(position float64) (part Episode, index int) {
	total := 0
	for _, p := range s.parts {
		total += len(p.Jobs)
	}
	index = int(position * float64(total))
	for _, part = range s.parts {
		if index < len(part.Jobs) {
			break
		}
		index -= len(part.Jobs)
	}
	return part, index
}

// variedWindow returns a varied copy of the window at a position, in the memory of jobs.
func (s Sampler) variedWindow(jobs []job.Job, position float64, rng *rand.Rand) []job.Job {
	part, window := s.window(position)
	jobs = append(jobs[:0], window.Jobs...)
	if len(part.Jobs) < 2*minWindowJobs && rng.IntN(2) == 0 {
		replaceJobs(jobs, part.Jobs, rng)
	}
	factor := math.Exp(stretchSigma * rng.NormFloat64())
	if window.Span() > 0 && rng.IntN(2) == 0 {
		factor *= s.contendedSpan(jobs) / window.Span()
	}
	stretch(jobs, factor)
	return jobs
}

// replaceJobs replaces every job by a random one of the candidates, and keeps the times of arrival.
// It takes blocks of consecutive candidates, because users submit similar jobs one after another.
func replaceJobs(jobs, candidates []job.Job, rng *rand.Rand) {
	for len(jobs) > 0 {
		from := rng.IntN(len(candidates))
		size := min(1+rng.IntN(maxBlockJobs), len(candidates)-from, len(jobs))
		for i, j := range candidates[from : from+size] {
			j.Submit = jobs[i].Submit
			jobs[i] = j
		}
		jobs = jobs[size:]
	}
}

// contendedSpan returns the span over which the jobs must arrive in order to offer the load of all the parts.
// Most of a real trace's load is in a few long jobs, so most windows by themselves leave the cluster idle, and
// teach nothing. A job's duration counts only up to the span, or else one long job would spread all the other
// jobs thin. The span is therefore found by iterating
//
//	span = busyTime(jobs, span) / load
func (s Sampler) contendedSpan(jobs []job.Job) float64 {
	const iterations = 8
	span := math.Inf(1)
	for range iterations {
		span = busyTime(s.capacity, jobs, span) / s.load
	}
	return span
}
