package agent

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/env"
)

// blocks is the number of blocks of consecutive jobs into which a validation window is cut.
const blocks = 6

// A validation is how some weights did on the validation windows.
type validation struct {
	// score is the geometric mean over the sources of the pooled score of each one's windows.
	score float64

	// costs has, for each source and each of its windows, what each block adds to the source's score.
	costs [][][blocks]float64
}

// validate plays the validation windows with some weights.
func (r *Run) validate(weights []float32) (validation, error) {
	type place struct{ source, window int }
	var places []place
	for i, s := range r.sources {
		for window := range s.validation {
			places = append(places, place{source: i, window: window})
		}
	}
	costs := make([]float64, blocks*len(places))
	_, _, err := r.play(len(places), func(e *Episode) {
		s := r.sources[places[e.Index].source]
		e.Weights = weights
		e.Jobs = s.validation[places[e.Index].window]
		e.config = &s.validating
		e.OnFinish = func(results []env.Result) {
			sumBlocks(costs[blocks*e.Index:][:blocks], s.validating.Objective(), results)
		}
	})
	if err != nil {
		return validation{}, err
	}
	if err := r.Group().Sum(costs); err != nil {
		return validation{}, err
	}

	v := validation{costs: make([][][blocks]float64, len(r.sources))}
	scores := make([]float64, len(r.sources))
	for i, p := range places {
		window := costs[blocks*i:][:blocks]
		floats.Scale(1/float64(countJobs(r.sources[p.source].validation)), window)
		v.costs[p.source] = append(v.costs[p.source], [blocks]float64(window))
		scores[p.source] += floats.Sum(window)
	}
	v.score = geometricMean(scores)
	return v, nil
}

// sumBlocks sets the total cost of each block of an episode's jobs. If the
// objective scores the jobs only together, then each job costs the episode's score.
func sumBlocks(costs []float64, objective env.Objective, results []env.Result) {
	cost := objective.Cost
	if _, ok := objective.(env.Scorer); ok {
		score := env.Score(objective, results)
		cost = func(*env.Result) float64 { return score }
	}
	for i := range results {
		costs[i*blocks/len(results)] += cost(&results[i])
	}
}

const (
	// To be really better, weights must gain at least minGain, and at least minStandardErrors times the gain's error.
	minGain           = 0.002
	minStandardErrors = 1.5
)

// reallyBeats reports whether a validation is better than another by more than chance would make it.
//
// The windows share jobs, and so do the blocks of one window share a queue. Neither are independent, so the
// error is estimated twice, from the spread between windows and between blocks, and the larger estimate counts.
func (v validation) reallyBeats(other validation) bool {
	gain := 1 - v.score/other.score
	variance := 0.0
	for source, windows := range v.costs {
		byWindow := make([]float64, len(windows))
		byBlock := make([]float64, blocks)
		score, otherScore := total(windows), total(other.costs[source])
		for window := range windows {
			for block := range blocks {
				// This is how far the block's change is from the change of the whole score.
				residual := windows[window][block]/score - other.costs[source][window][block]/otherScore
				byWindow[window] += residual
				byBlock[block] += residual
			}
		}
		variance += max(varianceOfSum(byWindow), varianceOfSum(byBlock))
	}
	standardError := math.Sqrt(variance) / float64(len(v.costs))
	return gain >= max(minGain, minStandardErrors*standardError)
}

func total(windows [][blocks]float64) (sum float64) {
	for i := range windows {
		sum += floats.Sum(windows[i][:])
	}
	return sum
}

// varianceOfSum estimates the variance of the sum of independent terms.
func varianceOfSum(terms []float64) float64 {
	return float64(len(terms)) * stat.Variance(terms, nil)
}
