package approx

import (
	"math"
	"testing"
)

func TestAccuracy(t *testing.T) {
	for x := -60.0; x < 60; x += 0.013 {
		y := math.Exp2(x)
		if got := Exp2(x); math.Abs(got/y-1) > 1e-5 {
			t.Fatalf("Exp2(%g) = %g, want %g", x, got, y)
		}
		if got := Log2(y); math.Abs(got-x) > 3e-4 {
			t.Fatalf("Log2(%g) = %g, want %g", y, got, x)
		}
		rough := RoughLog2(float32(y))
		if math.Abs(float64(rough)-x) > 0.09 {
			t.Fatalf("RoughLog2(%g) = %g, want %g", y, rough, x)
		}
		if got := RoughExp2(rough); math.Abs(float64(got)/y-1) > 1e-4 {
			t.Fatalf("RoughExp2(%g) = %g, want %g", rough, got, y)
		}
	}
}
