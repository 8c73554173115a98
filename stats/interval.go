package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// upperQuantile is where a two-sided 95% interval ends.
const upperQuantile = 0.975

// negligibleSkew is the skew below which Hall's transformation, which divides by the skew, is not applied.
const negligibleSkew = 1e-6

// Margins say how far a 95% interval reaches below and above an estimate.
type Margins struct {
	Below, Above float64
}

// Union returns the narrowest margins that cover both m and other.
func (m Margins) Union(other Margins) Margins {
	return Margins{Below: max(m.Below, other.Below), Above: max(m.Above, other.Above)}
}

// Widen returns the margins of an estimate that also has an independent error with the given margin.
// Independent errors add in squares.
func (m Margins) Widen(margin float64) Margins {
	return Margins{Below: math.Hypot(m.Below, margin), Above: math.Hypot(m.Above, margin)}
}

// MeanMargin returns half the width of Student's 95% interval for the mean of two or more values.
func MeanMargin(values []float64) float64 {
	standardError := stat.StdErr(stat.StdDev(values, nil), float64(len(values)))
	return studentsT(len(values)) * standardError
}

// SkewedMeanMargins returns the margins that [JackknifeMargins] gives the mean of two or more independent values.
func SkewedMeanMargins(values []float64) Margins {
	total := floats.Sum(values)
	means := make([]float64, len(values))
	for i, value := range values {
		means[i] = (total - value) / float64(len(values)-1)
	}
	return JackknifeMargins(means)
}

// JackknifeMargins returns the margins of an estimate from n independent observations, where n is at least 2.
// The argument holds the n values that the estimate takes when each observation in turn is left out.
//
// Each margin is at least Student's t times the jackknife's standard error,
//
//	sqrt((n-1)/n * sum((mean - estimates[i])^2)).
//
// Queues make outcomes skewed: most samples lack the rare, long backlog, and then understate both
// the mean and the variance. So the margin on the side of the skew is widened by the transformation
// of Hall (1992). The skewness of a few observations is mostly noise, so a margin grows by at most a
// tenth for each observation.
func JackknifeMargins(estimates []float64) Margins {
	n := float64(len(estimates))
	mean := stat.Mean(estimates, nil)
	var squares, cubes float64
	for _, estimate := range estimates {
		influence := mean - estimate
		squares += influence * influence
		cubes += influence * influence * influence
	}
	standardError := math.Sqrt(squares * (n - 1) / n)
	t := studentsT(len(estimates))
	margins := Margins{Below: t * standardError, Above: t * standardError}

	if skew := cubes / math.Pow(squares, 1.5); math.Abs(skew) > negligibleSkew {
		widest := t * (1 + n/10)
		margins = margins.Union(Margins{
			Below: standardError * min(inverseHall(t, skew), widest),
			Above: standardError * min(-inverseHall(-t, skew), widest),
		})
	}
	return margins
}

// inverseHall returns the studentised mean T that Hall's transformation takes to x.
// For n observations with skewness g*sqrt(n), the transformation is
//
//	x = T + g*T*T/3 + g*g*T*T*T/27 + g/6.
func inverseHall(x, g float64) float64 {
	return 3 / g * (math.Cbrt(1+g*(x-g/6)) - 1)
}

// studentsT returns how many standard errors a 95% interval for the mean of n values spans on each side.
func studentsT(n int) float64 {
	distribution := distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)}
	return distribution.Quantile(upperQuantile)
}
