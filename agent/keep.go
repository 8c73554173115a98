package agent

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// Between two validations, training plays about trainingPerValidation times as many jobs as a validation does.
	trainingPerValidation = 10

	// A run validates at least this often. The window agent's iterations are short, so it validates no more often.
	maxValidationInterval = 50

	// A score sets a new record only if it is this much below the last.
	minRecordGain = 0.001

	// A run is on a plateau if the latter half of its iterations, and at least so many validations, set no record.
	plateauValidations = 4

	// PPO has at least this many iterations, after imitation, before it can be on a plateau.
	minPPOIterations = 300
)

// validationDue reports whether an iteration ends with a validation. A policy changes
// fastest at first, so each power of 2 before the first interval has one too, unless the run
// has many problems to validate on. So has the last iteration that learns from marginal values.
func (r *Run) validationDue(iteration int) bool {
	interval := r.validationInterval()
	isEarly := iteration < interval && bits.OnesCount(uint(iteration)) == 1 && len(r.sources) == 1
	return iteration%interval == 0 || isEarly || iteration == r.options.ValueIterations
}

// validationInterval returns the number of iterations between two validations, once a run is under way.
func (r *Run) validationInterval() int {
	if r.options.Learner == PPO {
		return maxValidationInterval
	}
	validationJobs, windowJobs := 0, 0
	for _, s := range r.sources {
		validationJobs += countJobs(s.validation)
		windowJobs += s.sampler.WindowJobs()
	}
	episodes := cmp.Or(2*r.options.Pairs, r.options.ValueEpisodes, 1)
	iterationJobs := episodes * windowJobs / len(r.sources)

	// These intervals divide the round numbers that users choose as budgets.
	for _, interval := range []int{2, 5, 10, 25} {
		if interval*iterationJobs >= trainingPerValidation*validationJobs {
			return interval
		}
	}
	return maxValidationInterval
}

// keepIfBest validates some weights and returns their score. They become the run's
// policy if no kept weights scored better, and if they really beat the starting weights.
func (r *Run) keepIfBest(weights []float32, iteration int) (float64, error) {
	v, err := r.validate(weights)
	if err != nil {
		return 0, err
	}
	c := r.checkpoint
	c.Record.Since++
	if v.score < (1-minRecordGain)*c.Record.Score {
		c.Record = record{Score: v.score, Iteration: iteration}
	}
	if v.score >= c.Best.Validation {
		return v.score, nil
	}
	better, err := r.beatsStart(v)
	if better {
		c.Best.Weights = slices.Clone(weights)
		c.Best.Validation = v.score
		c.Best.Iteration = iteration
	}
	return v.score, err
}

// beatsStart reports whether a validation is really better than that of the starting weights.
// Once some weights have been, any that score lower than those are too.
func (r *Run) beatsStart(v validation) (bool, error) {
	best := &r.checkpoint.Best
	if best.Iteration > 0 {
		return true, nil
	}
	if r.startValidation == nil {
		start, err := r.validate(best.Weights)
		if err != nil {
			return false, err
		}
		r.startValidation = &start
	}
	return v.reallyBeats(*r.startValidation), nil
}

// stopsAtPlateau reports whether the run was given no budget and has stopped improving.
func (r *Run) stopsAtPlateau() bool {
	c := r.checkpoint
	if r.options.Budget != (Budget{}) || c.Record.Since < plateauValidations {
		return false
	}
	// The iterations count from the start of the run's last phase.
	warmUp := r.options.ValueIterations + r.options.Imitate
	least := plateauValidations * r.validationInterval()
	if r.options.Learner == PPO {
		least = minPPOIterations
	}
	return c.Iteration-warmUp >= max(least, 2*(c.Record.Iteration-warmUp))
}

// sayOutcome tells the user which policy the run has kept, and why.
func (r *Run) sayOutcome() {
	c := r.checkpoint
	if r.stopsAtPlateau() {
		r.say("Stopped after iteration %d, since validation had stopped improving. Set `time` to go on.", c.Iteration)
	}
	if c.Best.Iteration > 0 {
		r.say("Kept the policy of iteration %d, which did best on the latest training jobs.", c.Best.Iteration)
		return
	}
	r.say("Kept %s, since nothing that was learned really did better on the latest training jobs.",
		c.Best.Start.describe())
}
