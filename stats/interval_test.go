package stats_test

import (
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/stats"
)

func TestJackknifeOfASymmetricMeanIsStudentsInterval(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5}
	const want = 1.963243 // Student's t is 2.776445, and the standard error is sqrt(1/2).
	fixture.Near(t, "the margin of the mean", stats.MeanMargin(values), want, 1e-6)

	margins := stats.SkewedMeanMargins(values)
	fixture.Near(t, "the margin below", margins.Below, want, 1e-6)
	fixture.Near(t, "the margin above", margins.Above, want, 1e-6)
}

func TestJackknifeWidensTheSideOfTheSkew(t *testing.T) {
	values := []float64{1, 1, 2, 1, 2, 1, 3, 1, 2, 30}
	symmetric := stats.MeanMargin(values)
	margins := stats.SkewedMeanMargins(values)
	fixture.Near(t, "the margin below", margins.Below, symmetric, 1e-9)
	if margins.Above <= 1.1*symmetric {
		t.Errorf("the margin above is %g, want well over %g", margins.Above, symmetric)
	}
}
