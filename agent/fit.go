package agent

import (
	"context"
	"fmt"
	"maps"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

const (
	// fitJobs is roughly the number of training jobs on which heuristics are fitted.
	fitJobs = 3000

	// The search makes another pass only if a change has brought the score below this share of what it was.
	worthwhileRatio = 0.995
)

// Fit returns, by the name of each heuristic, the constants with which it scores best on a problem's training jobs.
func Fit(
	ctx context.Context, p *Problem, heuristics []heuristic.Heuristic, h Hardware,
) (map[string]heuristic.Constants, error) {
	pool := newWorkerPool(p.trainingConfig(), h.threads(), singleProcess{})
	return fitAll(ctx, pool, p, heuristics)
}

// fitAll is like [Fit], and plays on a pool that may span several ranks.
func fitAll(
	ctx context.Context, pool *workerPool, p *Problem, heuristics []heuristic.Heuristic,
) (map[string]heuristic.Constants, error) {
	if p.Fitted != nil {
		return p.Fitted, nil
	}
	windows := p.Validation(fitJobs)
	fitted := map[string]heuristic.Constants{}
	for _, h := range heuristics {
		if len(h.Knobs) == 0 {
			continue
		}
		if pinned := p.Pinned[h.Name]; pinned != nil {
			fitted[h.Name] = h.Complete(pinned)
			continue
		}
		search := coordinateSearch{pool: pool, heuristic: h, windows: windows, scores: map[string]float64{}}
		if err := search.run(ctx); err != nil {
			return nil, err
		}
		fitted[h.Name] = search.best
	}
	return fitted, nil
}

// A coordinateSearch fits the constants of one heuristic by changing one of them at a time.
type coordinateSearch struct {
	pool      *workerPool
	heuristic heuristic.Heuristic
	windows   [][]job.Job
	scores    map[string]float64 // This caches the score of each set of constants, by its printed form.

	best      heuristic.Constants
	bestScore float64
}

// run starts from the defaults, and makes passes over the knobs until a pass gains too little.
func (s *coordinateSearch) run(ctx context.Context) (err error) {
	s.best = s.heuristic.Complete(nil)
	s.bestScore, err = s.score(ctx, s.best)
	if err != nil {
		return err
	}
	for {
		worthwhile, err := s.pass(ctx)
		if err != nil || !worthwhile {
			return err
		}
	}
}

// pass tries each value of each knob in turn, and reports whether any of them gained enough for another pass.
func (s *coordinateSearch) pass(ctx context.Context) (worthwhile bool, err error) {
	for _, knob := range s.heuristic.Knobs {
		if knob.Matters != nil && !knob.Matters(s.pool.config) {
			continue
		}
		for _, value := range knob.Values {
			candidate := maps.Clone(s.best)
			candidate[knob.Name] = value
			score, err := s.score(ctx, candidate)
			if err != nil {
				return false, err
			}
			if score < worthwhileRatio*s.bestScore {
				worthwhile = true
			}
			if score < s.bestScore {
				s.best = candidate
				s.bestScore = score
			}
		}
	}
	return worthwhile, nil
}

// score returns the heuristic's score on the windows with some constants.
func (s *coordinateSearch) score(ctx context.Context, constants heuristic.Constants) (float64, error) {
	key := fmt.Sprint(constants)
	if score, ok := s.scores[key]; ok {
		return score, nil
	}
	if err := checkCancelled(ctx, s.pool.group); err != nil {
		return 0, err
	}
	scores, _, err := s.pool.play(len(s.windows), func(_, index int) (task, error) {
		return task{policy: s.heuristic.New(constants, s.pool.config.GPUPrice), jobs: s.windows[index]}, nil
	})
	if err != nil {
		return 0, err
	}
	s.scores[key] = geometricMean(scores)
	return s.scores[key], nil
}
