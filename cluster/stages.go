package cluster

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/allot-sched/allot/internal/scratch"
)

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

// stageOf returns the stage of a job that has done so much work.
func stageOf(done float64) int {
	return sort.Search(stages-1, func(stage int) bool { return done < stageStart[stage+1] })
}

// outlived reports whether a job that has done so much work is past a stage.
func outlived(stage int, done float64) bool {
	return done >= stageStart[stage+1] && stage < stages-1
}

// withinStage adjusts an estimate of remaining work that holds at the start of a stage.
// Work within the stage lowers the estimate, by half at most.
func withinStage(atStart float64, stage int, done float64) float64 {
	return max(atStart-(done-stageStart[stage]), atStart/2)
}

// priorHazard is the probability that a job finishes in a stage that it has entered, before any
// evidence. It gives a heavy tail, under which the job that has done least should go first.
const priorHazard = 0.12

// A tally counts the jobs that have left a stage, and those of them that left by finishing.
// Jobs that are still running count in the stages behind them, or long jobs would be overlooked.
type tally struct {
	left, finished float64
}

// count adds a job that has left the stage. Older counts decay by the factor keep.
func (t *tally) count(finished bool, keep float64) {
	t.left = keep*t.left + 1
	t.finished *= keep
	if finished {
		t.finished++
	}
}

// keepFor returns the decay with which a tally follows about its latest so many jobs.
func keepFor(memory float64) float64 {
	return 1 - 1/memory
}

// addScaled sets dst[s] += weight × src[s] for each stage of src, with vector instructions.
func addScaled(dst []tally, weight float64, src []tally) {
	floats.AddScaled(scratch.View[float64](dst[:len(src)]), weight, scratch.View[float64](src))
}

// plus returns t + weight × other.
func (t tally) plus(weight float64, other tally) tally {
	return tally{left: t.left + weight*other.left, finished: t.finished + weight*other.finished}
}

// hazard returns the probability that a job finishes in the stage, smoothed toward
// prior with the weight of some samples:
//
//	(finished + samples × prior) / (left + samples)
func (t tally) hazard(prior, samples float64) float64 {
	return (t.finished + samples*prior) / (t.left + samples)
}

// A span is some consecutive stages, for a job that has entered the first of them.
type span struct {
	work   float64 // This is the work that the job is expected to do in the span.
	chance float64 // This is the probability that the job finishes in the span.
}

// spanOf returns the span of one stage. A job that finishes in the stage does half of the stage's work, on average.
func spanOf(stage int, hazard float64) span {
	return span{work: (stageStart[stage+1] - stageStart[stage]) * (1 - hazard/2), chance: hazard}
}

// then returns the span of s and the span that follows s.
func (s span) then(next span) span {
	survival := 1 - s.chance
	return span{work: s.work + survival*next.work, chance: s.chance + survival*next.chance}
}

// cheaperThan reports whether s has a lower ratio of work to chance than another span.
func (s span) cheaperThan(other span) bool {
	return s.work*other.chance < other.work*s.chance
}
