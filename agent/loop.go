package agent

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/allot-sched/allot/stats"
)

const (
	// saveInterval is the least time between two checkpoints.
	saveInterval = time.Second

	// validationInterval is the number of iterations between two validations, once a run is under way.
	validationInterval = 50
)

// learn iterates until the budget is spent or the context ends, and then saves the run. Iteration 0 only validates.
func (r *Run) learn(ctx context.Context, firstIteration int) error {
	method, err := methods.Find(string(r.options.Learner))
	if err != nil {
		return err
	}
	learner, err := method.New(r)
	if err != nil {
		return err
	}
	earlierSeconds := 0.0
	if r.folder != nil {
		earlierSeconds, err = r.folder.logs.open(r.folder.dir, firstIteration)
		if err != nil {
			return err
		}
	}

	start := time.Now()
	for iteration := firstIteration; ; iteration++ {
		wantsToStop := r.options.spent(iteration, time.Since(start)) || ctx.Err() != nil
		stop, err := onAnyRank(r.Group(), iteration > 0 && wantsToStop)
		if err != nil {
			return err
		}
		if stop {
			break
		}
		m, err := r.iterate(learner, iteration)
		if err != nil {
			return fmt.Errorf("iteration %d: %w; the last checkpoint and its policy are untouched", iteration, err)
		}
		m.Elapsed = roundToMilliseconds(earlierSeconds + time.Since(start).Seconds())
		if err := r.record(m); err != nil {
			return err
		}
	}

	if r.folder != nil {
		if err := r.folder.save(r.checkpoint); err != nil {
			return err
		}
	}
	return checkCancelled(ctx, r.Group())
}

func roundToMilliseconds(seconds float64) float64 {
	const perSecond = 1000
	return math.Round(seconds*perSecond) / perSecond
}

// iterate takes one step of the learner, and validates its candidate if that is due.
func (r *Run) iterate(learner Learner, iteration int) (Metrics, error) {
	m := newMetrics(iteration)
	if iteration > 0 {
		r.scores = r.scores[:0]
		if err := learner.Step(iteration, &m); err != nil {
			return m, err
		}
		if !m.TrainScore.Valid() && len(r.scores) > 0 {
			m.TrainScore = stats.Optional(geometricMean(r.scores))
		}
	}
	r.checkpoint.Iteration = iteration
	m.Decisions = r.checkpoint.Decisions
	if err := r.checkpoint.checkFinite(); err != nil {
		return m, err
	}
	if !validationDue(iteration) {
		return m, nil
	}
	score, err := r.keepIfBest(learner.Candidate(), iteration)
	m.ValidationScore = stats.Optional(score)
	return m, err
}

// validationDue reports whether an iteration ends with a validation. A policy changes
// fastest at first, so each power of 2 before the first interval has one too.
func validationDue(iteration int) bool {
	isPowerOfTwo := bits.OnesCount(uint(iteration)) == 1
	return iteration%validationInterval == 0 || iteration < validationInterval && isPowerOfTwo
}

// keepIfBest validates some weights and returns their score. They become the run's policy if no others scored better.
func (r *Run) keepIfBest(weights []float32, iteration int) (float64, error) {
	score, err := r.validate(weights)
	if err != nil {
		return 0, err
	}
	if best := &r.checkpoint.Best; iteration == 0 || score < best.Validation {
		best.Weights = slices.Clone(weights)
		best.Validation = score
		best.Iteration = iteration
	}
	return score, nil
}

// record has rank 0 log an iteration, write a checkpoint if one is due, and report the progress.
func (r *Run) record(m Metrics) error {
	if r.folder == nil {
		return nil
	}
	err := r.folder.logs.append(m)
	if err == nil && time.Since(r.folder.savedAt) >= saveInterval {
		err = r.folder.save(r.checkpoint)
	}
	if r.options.Progress != nil {
		r.options.Progress(m)
	}
	return err
}
