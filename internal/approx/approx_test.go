package approx

import (
	"math"
	"testing"
)

func TestAccuracy(t *testing.T) {
	for x := -60.0; x < 60; x += 0.013 {
		y := math.Exp2(x)
		rough := RoughLog2(float32(y))
		if math.Abs(Exp2(x)/y-1) > 1e-5 || math.Abs(Log2(y)-x) > 3e-4 || math.Abs(float64(rough)-x) > 0.09 || math.Abs(float64(RoughExp2(rough))/y-1) > 1e-4 {
			t.Fatalf("at %g: %g, %g, %g and %g", x, Exp2(x), Log2(y), rough, RoughExp2(rough))
		}
	}
}
