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
	w, p := float64(s.Workers), float64(s.PS)
	if s.PS == 0 {
		return Fit{1 / w, 1, 0, w, 0}
	}
	return Fit{1 / w, 1, w / p, w, p}
}

// Speed returns the fitted speed of a shape.
func (f Fit) Speed(s Shape) float64 {
	terms := FitTerms(s)
	return 1 / floats.Dot(f[:], terms[:])
}

// NewFit minimises the squared relative error of the points' times. With five
// coefficients, non-negative least squares is exact by trying each subset.
func NewFit(points []Measurement) (best Fit) {
	ones := mat.NewVecDense(len(points), nil)
	for i := range points {
		ones.SetVec(i, 1)
	}
	least := math.Inf(1)
	for subset := 1; subset < 1<<len(best); subset++ {
		var used []int
		for k := range best {
			if subset>>k&1 == 1 {
				used = append(used, k)
			}
		}
		if len(used) > len(points) {
			continue
		}
		design := mat.NewDense(len(points), len(used), nil)
		for i, p := range points {
			for column, k := range used {
				design.Set(i, column, FitTerms(p.Shape())[k]*p.Speed)
			}
		}
		var c, residual mat.VecDense
		if err := c.SolveVec(design, ones); err != nil || mat.Min(&c) < 0 {
			continue
		}
		residual.MulVec(design, &c)
		residual.SubVec(&residual, ones)
		if loss := mat.Dot(&residual, &residual); loss < least-1e-12 {
			best, least = Fit{}, loss
			for column, k := range used {
				best[k] = c.AtVec(column)
			}
		}
	}
	return best
}
