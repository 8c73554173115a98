package cluster

import "github.com/allot-sched/allot/internal/approx"

// These are the positions of the length model's weights. Each weight is a logarithm to base 2.
const (
	// A group's weight is that of its level, plus a multiple of the group's scatter.
	weightLevel   = 0
	weightScatter = weightLevel + levelCount

	// A neighbour's weight is a constant, plus multiples of the logarithms of its distances in
	// the order of submission and in time, plus a term for each trait in which it differs.
	weightNeighbour = weightScatter + 1
	weightLag       = weightNeighbour + 1
	weightGap       = weightLag + 1
	weightDiffers   = weightGap + 1

	// These give blur and base in the formulas of [evidence], and the odds that a job ends at its time limit.
	weightBlur    = weightDiffers + int(traitCount)
	weightBase    = weightBlur + 1
	weightAtLimit = weightBase + 1

	weightCount = weightAtLimit + 1
)

type weights [weightCount]float64

// defaultWeights serve until there are jobs to fit to. They are rounded from fits to the training jobs of public logs.
var defaultWeights = weights{
	-2, -9, -5.5, -4.5, -3, -3, -5, -4, -3, -2, -2, 0, 0, // These are in the order of the levels.
	weightScatter:   -0.5,
	weightNeighbour: 1,
	weightLag:       -0.4,
	weightGap:       -0.2,
	weightDiffers:   -3, -2, -2, -3, -1.5, -0.5,
	weightBlur:    3,
	weightBase:    -1,
	weightAtLimit: 5,
}

// A submission is what the learner remembers of a job, finished or not, for the sake of the job's neighbours.
type submission struct {
	traits   traits
	time     float64
	handle   Handle
	stage    int
	finished bool
}

// evidence is the working of one forecast. It pools the counts of a job's groups and neighbours, each with a weight:
//
//	pooled  = Σ weight × counts
//	blurred = pooled, with each stage's counts spread over the stages near it
//	rough   = (blurred.finished + base × priorHazard) / (blurred.left + base)
//	hazard  = (pooled.finished + blur × rough) / (pooled.left + blur)
//
// So a few like jobs give a broad forecast, and many that agree give a sharp one.
// In the stage of the job's time limit, the job has one more chance of ending.
type evidence struct {
	groupWeights [levelCount]float64

	// Only the stages in this range are worked out. The job is past the earlier
	// ones, and no job is near the later ones.
	from, to int

	pooled, blurred [stages]tally
	rough           [stages]float64

	blur, base float64
	atLimit    float64 // This is the chance that a job ends when it reaches its limit.
}

// forecast sets a job's hazards from the first stage given on, by its groups and by the submissions of the episode.
func (e *evidence) forecast(j *trackedJob, first int, all []submission, w *weights) {
	e.poolNeighbours(j, all)
	e.from = max(first-blurReach, 0)
	e.to = first
	for i, g := range j.groups {
		e.groupWeights[i] = approx.Exp2(w[weightLevel+g.level] + w[weightScatter]*g.scatter)
	}
	for i, g := range j.groups {
		if e.from < g.reached {
			addScaled(e.pooled[e.from:], e.groupWeights[i], g.tallies[e.from:g.reached])
		}
		e.to = max(e.to, g.reached)
	}
	e.to = min(e.to+blurReach, stages)
	blurStages(e.blurred[e.from:e.to], e.pooled[e.from:e.to])

	e.blur = approx.Exp2(w[weightBlur])
	e.base = approx.Exp2(w[weightBase])
	e.atLimit = 1 / (1 + approx.Exp2(-w[weightAtLimit]))
	hazards := &j.forecast.hazards
	for stage := first; stage < e.to; stage++ {
		e.rough[stage] = e.blurred[stage].hazard(priorHazard, e.base)
	}
	for stage := first; stage < e.to; stage++ {
		hazards[stage] = e.pooled[stage].hazard(e.rough[stage], e.blur)
	}
	for stage := e.to; stage < stages; stage++ {
		hazards[stage] = priorHazard
	}
	if j.limit > 0 && j.limitStage >= first {
		hazards[j.limitStage] += (1 - hazards[j.limitStage]) * e.atLimit
	}
}

// poolNeighbours starts the pooled counts from the neighbours of a job.
func (e *evidence) poolNeighbours(j *trackedJob, all []submission) {
	e.pooled = [stages]tally{}
	highest := 0
	for number, weight := range j.neighbours(all) {
		other := &all[number]
		if other.finished {
			e.pooled[other.stage].finished += weight
		}
		e.pooled[other.lastLeft()].left += weight
		highest = max(highest, other.stage)
	}
	// A job that has left a stage has left all the earlier ones too.
	left := 0.0
	for stage := highest; stage >= 0; stage-- {
		left += e.pooled[stage].left
		e.pooled[stage].left = left
	}
}

// lastLeft returns the last stage that a job has left.
func (s *submission) lastLeft() int {
	if s.finished {
		return s.stage
	}
	return s.stage - 1
}

// A stage's counts fade by this factor for each stage that they are spread.
// They are taken to be negligible beyond blurReach stages.
const (
	fade      = 0.45
	blurReach = 4
)

// blurStages sets dst[s] = Σ src[t] × fade^|s-t|. It sums upward and downward in the same loop.
func blurStages(dst, src []tally) {
	clear(dst)
	var below, above tally
	for up := range src {
		down := len(src) - 1 - up
		below = src[up].plus(fade, below)
		dst[up] = dst[up].plus(1, below)
		dst[down] = dst[down].plus(fade, above)
		above = src[down].plus(fade, above)
	}
}
