package bound

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// The search for prices stops after maxRounds rounds, or once it has looked at maxSegments
// segments of hulls. The bound is valid wherever the search stops.
const (
	maxRounds   = 300
	maxSegments = 25_000_000
)

// The step size of the search starts at firstStepSize, and falls geometrically to the
// share stepSizeDecay of that.
const (
	firstStepSize = 0.8
	stepSizeDecay = 0.025
)

// roundingMargin is a relative error that covers floating-point rounding. It keeps the
// bound below the optimum where the two are equal in exact arithmetic.
const roundingMargin = 1e-9

// MeanJCT returns a lower bound on the mean JCT of an episode's jobs, in seconds.
// There must be at least one job, and the jobs must be in order of submission.
func MeanJCT(c env.Config, jobs []job.Job) float64 {
	relaxed := relaxJobs(c, jobs)
	var capacity []vector // Each pool has one.
	for _, pool := range c.AllPools() {
		capacity = append(capacity, vectorOf(pool.Capacity()))
	}
	s := solver{intervals: newIntervals(relaxed, capacity)}

	best := dualValueAtZeroPrices(relaxed)
	progress := 0.0 // The progress is the share of the search's budget that has been spent.
	for ; progress < 1; s.round++ {
		dualValue := -setPrices(s.pricedIntervals(), capacity)
		for i := range relaxed {
			dualValue += s.solve(&relaxed[i])
		}
		best = max(best, dualValue)

		progress = max(float64(s.round)/maxRounds, float64(s.segmentsSeen)/maxSegments)
		stepSize := firstStepSize * math.Pow(stepSizeDecay, progress)
		adjustPrices(s.pricedIntervals(), capacity, stepSize)
	}
	return best / float64(len(jobs)) * (1 - roundingMargin)
}

// dualValueAtZeroPrices returns the total JCT if every job runs at its peak speed from
// its earliest start, as it would if resources were free.
func dualValueAtZeroPrices(jobs []relaxedJob) float64 {
	total := 0.0
	for _, j := range jobs {
		total += j.start - j.submit + j.work/j.shapes.peakSpeed
	}
	return total
}

// A relaxedJob is a job of the relaxed problem.
type relaxedJob struct {
	submit float64
	start  float64 // start is the earliest time at which the job can make progress.
	work   float64
	shapes *menu

	// firstInterval is the index of the interval that holds start. The solver finds it.
	firstInterval int
}

// relaxJobs returns the jobs of the relaxed problem. Jobs of one class share their shapes.
func relaxJobs(c env.Config, jobs []job.Job) []relaxedJob {
	slot := float64(c.Slot)
	menus := newMenuCache(c)
	relaxed := make([]relaxedJob, len(jobs))
	for i, j := range jobs {
		firstBoundary := math.Ceil(j.Submit/slot-roundingMargin) * slot
		relaxed[i] = relaxedJob{
			submit: j.Submit,
			start:  firstBoundary + j.RestartTime(float64(c.Restart)),
			work:   j.Work,
			shapes: menus.menuOf(j),
		}
	}
	return relaxed
}

// A vector holds a number for each resource, such as a demand or a price.
type vector [2]float64

// These constants index a vector.
const (
	cpu = 0
	gpu = 1
)

func vectorOf(r job.Resources) vector {
	return vector{cpu: float64(r.CPUs), gpu: float64(r.GPUs)}
}

func (v vector) dot(w vector) float64 {
	return v[cpu]*w[cpu] + v[gpu]*w[gpu]
}
