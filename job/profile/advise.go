package profile

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/stats"
)

// Advice is what a [job.Fit] makes of one model's measurements.
type Advice struct {
	Model string

	// Shapes is the number of shapes that were measured.
	Shapes int

	// Error is the cross-validated error: the mean relative error, at each measurement,
	// of a fit that did not see the measurement. It needs at least three shapes.
	Error stats.Optional

	// Speeds has every shape in range, with its measured speed if there is one and
	// otherwise its fitted speed. Best is the fastest entry of Speeds.
	Speeds []job.Measurement
	Best   job.Measurement

	// Next lists the shapes that are most worth measuring. They are the unmeasured shapes
	// that could be fastest, given how much the fit moves when measurements are left out.
	Next []job.Shape
}

const (
	maxSuggestions = 3   // Advice.Next has at most this many shapes.
	maxFittedTasks = 256 // A fitted shape has at most this many workers, and this many PS.

	// Cross-validation has a fold for each measurement, within these limits.
	minFolds = 3
	maxFolds = 24

	// A shape could be as fast as its fitted speed plus this many standard errors.
	optimism = 2
)

// Advise fits one model's measurements over the shapes up to most. The measurements must
// come from [job.Clean], and there must be at least one. A count of 0 in most stands for
// the largest count that was measured.
func Advise(points []job.Measurement, most job.Shape) Advice {
	folds, meanError := crossValidate(points)
	advice := Advice{Model: points[0].Model, Shapes: len(points), Error: meanError}
	measured := map[job.Shape]float64{}
	for _, p := range points {
		measured[p.Shape()] = p.Speed
	}
	fit := job.NewFit(points)
	most = fittedRange(points, most)

	var candidates []candidate
	for workers := 1; workers <= most.Workers; workers++ {
		for ps := min(most.PS, 1); ps <= most.PS; ps++ {
			shape := job.Shape{Workers: workers, PS: ps}
			speed := measured[shape]
			if speed == 0 {
				speed = fit.Speed(shape)
				upper := math.Log(speed) + optimism*standardError(folds, shape)
				candidates = append(candidates, candidate{shape: shape, upperLogSpeed: upper})
			}
			p := job.Measurement{Model: advice.Model, PS: ps, Workers: workers, Speed: speed}
			advice.Speeds = append(advice.Speeds, p)
			if speed > advice.Best.Speed {
				advice.Best = p
			}
		}
	}
	advice.Next = suggest(candidates)
	return advice
}

// fittedRange returns the largest shape to fit, given the one that the caller asked for.
func fittedRange(points []job.Measurement, asked job.Shape) job.Shape {
	var largest job.Shape
	for _, p := range points {
		largest.Workers = max(largest.Workers, p.Workers)
		largest.PS = max(largest.PS, p.PS)
	}
	most := job.Shape{Workers: min(cmp.Or(asked.Workers, largest.Workers), maxFittedTasks)}
	if largest.PS > 0 { // An all-reduce model gets no PS, whatever was asked.
		most.PS = min(cmp.Or(asked.PS, largest.PS), maxFittedTasks)
	}
	return most
}

// A candidate is a shape that has not been measured.
type candidate struct {
	shape job.Shape

	// upperLogSpeed is the upper confidence limit of the logarithm of the shape's speed.
	upperLogSpeed float64
}

// suggest returns the candidates that could be fastest. It passes over a candidate
// that is similar to one that it has already chosen.
func suggest(candidates []candidate) []job.Shape {
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Compare(b.upperLogSpeed, a.upperLogSpeed)
	})
	var chosen []job.Shape
	for len(candidates) > 0 && len(chosen) < maxSuggestions {
		best := candidates[0].shape
		chosen = append(chosen, best)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
			return similar(c.shape.Workers, best.Workers) && similar(c.shape.PS, best.PS)
		})
	}
	return chosen
}

// similar reports whether two counts of tasks are within a factor of 4/3, so that
// measuring one count says most of what measuring the other would.
func similar(a, b int) bool {
	return 3*max(a, b) <= 4*min(a, b)
}

// crossValidate returns the fit of each fold, and the mean relative error of the fits at
// the measurements that they did not see. Of n folds, fold k leaves out the measurements
// k, k+n, k+2n and so on. With too few measurements there are no folds and no error.
func crossValidate(points []job.Measurement) (fits []job.Fit, meanError stats.Optional) {
	folds := min(len(points), maxFolds)
	if folds < minFolds {
		return nil, stats.None
	}
	for fold := range folds {
		var seen, heldOut []job.Measurement
		for i, p := range points {
			if i%folds == fold {
				heldOut = append(heldOut, p)
			} else {
				seen = append(seen, p)
			}
		}
		fit := job.NewFit(seen)
		fits = append(fits, fit)
		for _, p := range heldOut {
			relativeError := math.Abs(fit.Speed(p.Shape())/p.Speed - 1)
			meanError += stats.Optional(relativeError / float64(len(points)))
		}
	}
	return fits, meanError
}

// standardError returns the jackknife's standard error of the logarithm of a shape's
// speed. That is sqrt((n-1) * v), where v is the population variance over the n folds.
func standardError(folds []job.Fit, shape job.Shape) float64 {
	if len(folds) == 0 {
		return 0
	}
	logSpeeds := make([]float64, len(folds))
	for i, fit := range folds {
		logSpeeds[i] = math.Log(fit.Speed(shape))
	}
	return math.Sqrt(stat.PopVariance(logSpeeds, nil) * float64(len(folds)-1))
}
