package agent

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/allot-sched/allot/stats"
)

// saveInterval is the least time between two checkpoints.
const saveInterval = time.Second

// learn iterates until the budget is spent or the context ends, and then saves the run. Iteration 0 is the start.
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
		spent := r.options.Limits(r.problem).spent(iteration, time.Since(start))
		wantsToStop := spent || r.stopsAtPlateau() || ctx.Err() != nil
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

	r.sayOutcome()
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
	if iteration == 0 {
		m.ValidationScore = stats.Optional(r.checkpoint.Best.Validation)
		return m, nil
	}
	if !r.validationDue(iteration) {
		return m, nil
	}
	score, err := r.keepIfBest(learner.Candidate(), iteration)
	m.ValidationScore = stats.Optional(score)
	return m, err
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
