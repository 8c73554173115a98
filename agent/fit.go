package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

const (
	// Heuristics are fitted on roughly this many jobs. A log's rare, long backlogs take many jobs to see.
	// Fewer do for generated jobs and short workloads, and with online estimates, which are slow to play.
	fitJobs      = 12_000
	quickFitJobs = 3000
	shortWindow  = 500

	// The search goes along a knob's values until this many in a row have been no better than the best.
	maxMisses = 2

	// The search makes another pass only if the last has brought the score below this share of what it was.
	worthwhileRatio = 0.995
)

// Fit returns, by the name of each heuristic, the constants with which it scores best on a problem's training jobs.
func Fit(
	ctx context.Context, p *Problem, heuristics []heuristic.Heuristic, h Hardware,
) (map[string]heuristic.Constants, error) {
	pool := newWorkerPool(h.threads(), singleProcess{})
	return fitAll(ctx, pool, p, heuristics)
}

// fitAll is like [Fit], and plays on a pool that may span several ranks.
func fitAll(
	ctx context.Context, pool *workerPool, p *Problem, heuristics []heuristic.Heuristic,
) (map[string]heuristic.Constants, error) {
	if p.Fitted != nil {
		return p.Fitted, nil
	}
	jobs := fitJobs
	sampler := p.sampler()
	if p.Generated || sampler.WindowJobs() < shortWindow || p.Config.Online() {
		jobs = quickFitJobs
	}
	windows := fixedWindows(sampler, jobs, p.Seed)
	config := p.Config
	config.Prior = config.Prior.ForTraining()
	fitted := map[string]heuristic.Constants{}
	for _, h := range heuristics {
		if len(h.Knobs) == 0 {
			continue
		}
		if pinned := p.Pinned[h.Name]; pinned != nil {
			fitted[h.Name] = h.Complete(pinned)
			continue
		}
		search := coordinateSearch{pool: pool, config: &config, heuristic: h, windows: windows}
		if err := search.run(ctx); err != nil {
			return nil, err
		}
		fitted[h.Name] = search.best
	}
	return fitted, nil
}

// A coordinateSearch fits the constants of one heuristic by changing one or two of them at a time.
type coordinateSearch struct {
	pool      *workerPool
	config    *env.Config
	heuristic heuristic.Heuristic
	windows   [][]job.Job
	scores    map[string]float64 // This caches the score of each set of constants, by its printed form.

	best      heuristic.Constants
	bestScore float64
}

// run starts from the defaults, and makes passes over the knobs until a pass gains too little.
func (s *coordinateSearch) run(ctx context.Context) (err error) {
	s.scores = map[string]float64{}
	s.best = s.heuristic.Complete(nil)
	s.bestScore, err = s.score(ctx, s.best)
	if err != nil {
		return err
	}
	for {
		before := s.bestScore
		if err := s.pass(ctx); err != nil {
			return err
		}
		if s.bestScore < worthwhileRatio*before {
			continue
		}
		if err := s.diagonalPass(ctx); err != nil || s.bestScore >= worthwhileRatio*before {
			return err
		}
	}
}

// knobs returns the heuristic's knobs that have an effect.
func (s *coordinateSearch) knobs() []heuristic.Knob {
	return slices.DeleteFunc(slices.Clone(s.heuristic.Knobs), func(k heuristic.Knob) bool {
		return k.Matters != nil && !k.Matters(*s.config)
	})
}

// pass moves each knob in turn.
func (s *coordinateSearch) pass(ctx context.Context) error {
	for _, knob := range s.knobs() {
		from := slices.Index(knob.Values, s.best[knob.Name])
		for _, direction := range []int{1, -1} {
			if err := s.walk(ctx, knob, from, direction); err != nil {
				return err
			}
		}
	}
	return nil
}

// diagonalPass moves each pair of knobs by one value each, switches aside. Two constants
// can make up for one another, and then neither can move toward their best by itself.
func (s *coordinateSearch) diagonalPass(ctx context.Context) error {
	knobs := slices.DeleteFunc(s.knobs(), func(k heuristic.Knob) bool { return len(k.Values) <= 2 })
	for i, first := range knobs {
		for _, second := range knobs[:i] {
			for _, step := range [][2]int{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
				candidate := maps.Clone(s.best)
				candidate[first.Name] = neighbour(first, candidate, step[0])
				candidate[second.Name] = neighbour(second, candidate, step[1])
				if _, err := s.try(ctx, candidate); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// neighbour returns the value of a knob that is some steps from the one in some constants, or else the last that way.
func neighbour(k heuristic.Knob, c heuristic.Constants, steps int) float64 {
	return k.Values[min(max(slices.Index(k.Values, c[k.Name])+steps, 0), len(k.Values)-1)]
}

// try scores some constants, and reports whether they are the best so far.
func (s *coordinateSearch) try(ctx context.Context, candidate heuristic.Constants) (bool, error) {
	score, err := s.score(ctx, candidate)
	if err != nil || score >= s.bestScore {
		return false, err
	}
	s.best = candidate
	s.bestScore = score
	return true, nil
}

// walk tries a knob's values in one direction from an index, for as long as they help.
func (s *coordinateSearch) walk(ctx context.Context, knob heuristic.Knob, from, direction int) error {
	misses := 0
	for i := from + direction; i >= 0 && i < len(knob.Values) && misses < maxMisses; i += direction {
		candidate := maps.Clone(s.best)
		candidate[knob.Name] = knob.Values[i]
		better, err := s.try(ctx, candidate)
		if err != nil {
			return err
		}
		misses++
		if better {
			misses = 0
		}
	}
	return nil
}

// score returns the heuristic's score with some constants, pooled over the jobs of all windows as in a test.
func (s *coordinateSearch) score(ctx context.Context, constants heuristic.Constants) (float64, error) {
	key := fmt.Sprint(constants)
	if score, ok := s.scores[key]; ok {
		return score, nil
	}
	if err := checkCancelled(ctx, s.pool.group); err != nil {
		return 0, err
	}
	scores, _, err := s.pool.play(len(s.windows), func(_, index int) (task, error) {
		p := s.heuristic.New(constants, s.config.GPUPrice)
		return task{config: s.config, policy: p, jobs: s.windows[index]}, nil
	})
	if err != nil {
		return 0, err
	}
	for i, window := range s.windows {
		s.scores[key] += scores[i] * float64(len(window))
	}
	return s.scores[key], nil
}
