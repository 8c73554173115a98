package cluster

import "math"

// Work is counted in stages. The first stage ends after firstStage seconds, and each later
// one at √2 times the end of the one before. The last stage has no end.
const (
	stages     = 48
	firstStage = 32
)

// stageStart has the work at which each stage begins.
var stageStart = func() [stages + 1]float64 {
	var starts [stages + 1]float64
	for i := range stages {
		starts[i+1] = firstStage * math.Exp2(float64(i)/2)
	}
	return starts
}()

// priorHazard is the probability that a job finishes in a stage that it has entered, before any
// evidence. It gives a heavy tail, under which the job that has done least should go first.
const priorHazard = 0.12

// A distribution is an online estimate of the lengths of some jobs.
type distribution struct {
	History
	logMean, logVariance float64

	// left counts the jobs that have left each stage, and finished those of them that left by
	// finishing. Jobs that are still running count too, or long ones would be overlooked.
	left, finished [stages]float64

	// index has the inverse Gittins index at the start of each stage. indexVersion is the
	// learner's version when they were computed, or 0 if they are out of date.
	index        [stages]float64
	indexVersion int
}

// leaveStage counts a job that has left a stage. Older counts decay, so that the
// estimate follows about the latest memory jobs.
func (d *distribution) leaveStage(stage int, finished bool, memory float64) {
	keep := 1 - 1/memory
	d.left[stage] = keep*d.left[stage] + 1
	d.finished[stage] *= keep
	if finished {
		d.finished[stage]++
	}
}

// addLength adds a finished job to the moments. They are plain averages over the first
// memory/2 jobs, and moving averages from then on.
func (d *distribution) addLength(length, memory float64) {
	d.Jobs++
	weight := 1 / min(float64(d.Jobs), memory/2)
	d.logMean, d.logVariance = updateMoments(d.logMean, d.logVariance, math.Log(length), weight)
	d.setHistory()
}

// updateMoments returns a mean and a variance after one more sample, which has a weight from 0 to 1.
func updateMoments(mean, variance, sample, weight float64) (newMean, newVariance float64) {
	deviation := sample - mean
	return mean + weight*deviation, (1 - weight) * (variance + weight*deviation*deviation)
}

// setHistory derives the history from the moments. A few samples understate the
// variance, so 1/n² is added to the variance of n samples.
func (d *distribution) setHistory() {
	d.Typical = math.Exp(d.logMean)
	d.Spread = math.Sqrt(d.logVariance + 1/float64(d.Jobs*d.Jobs))
	d.indexVersion = 0
}

// hazard returns the probability that a job finishes in the stage, smoothed toward
// prior with the weight of one sample:
//
//	(finished + prior) / (left + 1)
func (d *distribution) hazard(stage int, prior float64) float64 {
	return (d.finished[stage] + prior) / (d.left[stage] + 1)
}

// A span is some consecutive stages, for a job that has entered the first of them.
type span struct {
	work   float64 // This is the work that the job is expected to do in the span.
	chance float64 // This is the probability that the job finishes in the span.
}

// then returns the span of s and the span that follows s.
func (s span) then(next span) span {
	survival := 1 - s.chance
	return span{work: s.work + survival*next.work, chance: s.chance + survival*next.chance}
}

// computeIndices sets the index of each stage, which is
//
//	the least work / chance of any span that starts with the stage.
//
// To lengthen a span lowers its ratio exactly when the added span has a lower ratio. So the
// best spans are found from the last stage back, on a stack, as for a convex hull.
// The hazards are smoothed toward those of all jobs.
func (d *distribution) computeIndices(all *distribution) {
	var later [stages]span // The stack's top is the best span of the next stage.
	depth := 0
	for stage := stages - 1; stage >= 0; stage-- {
		// A job that finishes in the stage does half of the stage's work, on average.
		hazard := d.hazard(stage, all.hazard(stage, priorHazard))
		best := span{work: (stageStart[stage+1] - stageStart[stage]) * (1 - hazard/2), chance: hazard}
		for depth > 0 && later[depth-1].work*best.chance < best.work*later[depth-1].chance {
			depth--
			best = best.then(later[depth])
		}
		later[depth] = best
		depth++
		d.index[stage] = best.work / best.chance
	}
}
