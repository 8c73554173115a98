package profile

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/stats"
)

// Advice is what a speed model makes of one model's measurements.
type Advice struct {
	Model  string
	Shapes int // that were measured

	// Error is the mean relative error at each measurement of a fit to the others.
	Error stats.Optional

	// Speeds has every shape in range: measured where it was, else fitted.
	Speeds []job.Measurement
	Best   job.Measurement

	// Next are the shapes most worth measuring: those that could be fastest,
	// given how much the fit moves when one measurement is left out.
	Next []job.Shape
}

const (
	suggestions = 3
	maxFolds    = 24
	maxFitted   = 256 // workers, and PS
)

// Advise fits one model's measurements, which [job.Clean] returned, over shapes
// up to most. Where most is 0, the largest measured count is the limit.
func Advise(points []job.Measurement, most job.Shape) Advice {
	a := Advice{Model: points[0].Model, Shapes: len(points), Error: stats.None}
	measured, largest := map[job.Shape]float64{}, job.Shape{}
	for _, p := range points {
		measured[p.Shape()], largest = p.Speed, job.Shape{Workers: max(largest.Workers, p.Workers), PS: max(largest.PS, p.PS)}
	}
	most = job.Shape{Workers: min(cmp.Or(most.Workers, largest.Workers), maxFitted), PS: min(cmp.Or(most.PS, largest.PS), maxFitted*largest.PS, maxFitted)}
	fit, folds := job.NewFit(points), a.crossValidate(points)

	hope := map[job.Shape]float64{}
	var open []job.Shape
	for w := 1; w <= most.Workers; w++ {
		for ps := min(most.PS, 1); ps <= most.PS; ps++ {
			s := job.Shape{Workers: w, PS: ps}
			p := job.Measurement{Model: a.Model, PS: ps, Workers: w, Speed: cmp.Or(measured[s], fit.Speed(s))}
			if a.Speeds = append(a.Speeds, p); p.Speed > a.Best.Speed {
				a.Best = p
			}
			if measured[s] == 0 {
				open, hope[s] = append(open, s), math.Log(p.Speed)+2*doubt(folds, s)
			}
		}
	}
	slices.SortStableFunc(open, func(x, y job.Shape) int { return cmp.Compare(hope[y], hope[x]) })
	for len(open) > 0 && len(a.Next) < suggestions {
		pick := open[0]
		a.Next = append(a.Next, pick)
		open = slices.DeleteFunc(open, func(s job.Shape) bool { return near(s.Workers, pick.Workers) && near(s.PS, pick.PS) })
	}
	return a
}

// near reports whether measuring one count says most of what the other would.
func near(a, b int) bool { return 3*max(a, b) <= 4*min(a, b) }

// crossValidate sets the error, and returns the fit of each fold.
func (a *Advice) crossValidate(points []job.Measurement) (fits []job.Fit) {
	folds := min(len(points), maxFolds)
	if folds < 3 {
		return nil
	}
	a.Error = 0
	for fold := range folds {
		var rest []job.Measurement
		for i, p := range points {
			if i%folds != fold {
				rest = append(rest, p)
			}
		}
		fits = append(fits, job.NewFit(rest))
		for i := fold; i < len(points); i += folds {
			a.Error += stats.Optional(math.Abs(fits[fold].Speed(points[i].Shape())/points[i].Speed-1) / float64(len(points)))
		}
	}
	return fits
}

// doubt is the jackknife's standard error of a shape's log speed.
func doubt(folds []job.Fit, s job.Shape) float64 {
	if len(folds) == 0 {
		return 0
	}
	logs := make([]float64, len(folds))
	for i, f := range folds {
		logs[i] = math.Log(f.Speed(s))
	}
	return math.Sqrt(stat.PopVariance(logs, nil) * float64(len(folds)-1))
}
