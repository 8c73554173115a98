package agent

import (
	"context"
	"fmt"
	"maps"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

// Heuristics are fitted on about this many training jobs.
const fitJobs = 3000

// Fit returns the constants with which each heuristic scores best on a problem's
// training jobs, by name.
func Fit(ctx context.Context, p *Problem, heuristics []heuristic.Heuristic, h Hardware) (map[string]heuristic.Constants, error) {
	return newCrew(p.trainingConfig(), h.threads(), alone{}).fitAll(ctx, p, heuristics)
}

func (c *crew) fitAll(ctx context.Context, p *Problem, heuristics []heuristic.Heuristic) (map[string]heuristic.Constants, error) {
	if p.Fitted != nil {
		return p.Fitted, nil
	}
	windows, fitted := p.Validation(fitJobs), map[string]heuristic.Constants{}
	for _, h := range heuristics {
		if len(h.Knobs) == 0 {
			continue
		}
		constants, err := h.Complete(p.Pinned[h.Name]), error(nil)
		if p.Pinned[h.Name] == nil {
			if constants, err = c.fit(ctx, h, windows); err != nil {
				return nil, err
			}
		}
		fitted[h.Name] = constants
	}
	return fitted, nil
}

// fit tries each knob's values in turn, until a pass over all knobs gains nothing.
func (c *crew) fit(ctx context.Context, h heuristic.Heuristic, windows [][]job.Job) (heuristic.Constants, error) {
	scores := map[string]float64{}
	score := func(constants heuristic.Constants) (float64, error) {
		key := fmt.Sprint(constants)
		if s, ok := scores[key]; ok {
			return s, nil
		}
		if err := c.cancelled(ctx); err != nil {
			return 0, err
		}
		outcomes, err := c.play(len(windows), func(_, task int) (policy.Policy, []job.Job, error) {
			return h.New(constants, c.config.GPUPrice), windows[task], nil
		})
		scores[key] = pool(outcomes).score
		return scores[key], err
	}
	best := h.Complete(nil)
	lowest, err := score(best)
	for improved := err == nil; improved; {
		improved = false
		for _, knob := range h.Knobs {
			if knob.Matters != nil && !knob.Matters(c.config) {
				continue
			}
			for _, value := range knob.Values {
				candidate := maps.Clone(best)
				candidate[knob.Name] = value
				s, err := score(candidate)
				if err != nil {
					return nil, err
				}
				if s < lowest {
					best, lowest, improved = candidate, s, improved || s < 0.995*lowest
				}
			}
		}
	}
	return best, err
}
