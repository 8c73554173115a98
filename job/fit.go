package job

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Fit is the speed model of Optimus for synchronous training (Peng et al.,
// 2018). With w workers and p PS a unit of work takes
//
//	c0/w + c1 + c2*w/p + c3*w + c4*p
//
// seconds, each coefficient being at least 0. All-reduce has no terms in p.
type Fit [5]float64

// FitTerms returns what each coefficient of a [Fit] multiplies.
func FitTerms(s Shape) Fit {
	w := float64(s.Workers)
	if s.PS == 0 {
		return Fit{1 / w, 1, 0, w, 0}
	}
	p := float64(s.PS)
	return Fit{1 / w, 1, w / p, w, p}
}

// Speed returns the fitted speed of a shape.
func (f Fit) Speed(s Shape) float64 {
	terms := FitTerms(s)
	return 1 / floats.Dot(f[:], terms[:])
}

// NewFit returns the fit whose times have the least squared relative error. It minimises
// the sum over the measurements of
//
//	(fitted time * measured speed - 1)^2.
//
// The best non-negative coefficients solve the unconstrained problem for the subset of
// them that is above 0. There are only 31 subsets, so NewFit is exact by trying each.
func NewFit(points []Measurement) Fit {
	// A later subset must do better by this margin, so that rounding does not settle a tie.
	const margin = 1e-12

	var best Fit
	bestLoss := math.Inf(1)
	for subset := 1; subset < 1<<len(best); subset++ {
		fit, loss, ok := fitSubset(points, subset)
		if ok && loss < bestLoss-margin {
			best = fit
			bestLoss = loss
		}
	}
	return best
}

// fitSubset solves the least-squares problem of [NewFit] for the coefficients whose bits
// are set in subset. It reports whether there is a unique solution, with no coefficient below 0.
func fitSubset(points []Measurement, subset int) (fit Fit, loss float64, ok bool) {
	var used []int
	for k := range fit {
		if subset&(1<<k) != 0 {
			used = append(used, k)
		}
	}
	if len(used) > len(points) {
		return Fit{}, 0, false
	}

	design := mat.NewDense(len(points), len(used), nil)
	ones := mat.NewVecDense(len(points), nil)
	for i, p := range points {
		terms := FitTerms(p.Shape())
		for column, k := range used {
			design.Set(i, column, terms[k]*p.Speed)
		}
		ones.SetVec(i, 1)
	}
	var coefficients mat.VecDense
	if err := coefficients.SolveVec(design, ones); err != nil || mat.Min(&coefficients) < 0 {
		return Fit{}, 0, false
	}
	for column, k := range used {
		fit[k] = coefficients.AtVec(column)
	}

	var residual mat.VecDense
	residual.MulVec(design, &coefficients)
	residual.SubVec(&residual, ones)
	return fit, mat.Dot(&residual, &residual), true
}
