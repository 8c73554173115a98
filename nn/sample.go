package nn

import (
	"math"
	"math/rand/v2"
)

// Sample returns random weights and a random batch, for checks and timings.
func Sample(s Spec, groups []int, rng *rand.Rand) (weights, in []float32) {
	weights = s.Init(rng)
	for i := range weights {
		weights[i] += float32(0.02 * rng.NormFloat64())
	}
	for _, rows := range groups {
		for range rows * s.Inputs {
			in = append(in, float32(rng.NormFloat64()))
		}
	}
	return weights, in
}

// HalfSquare is the loss that is half the sum of the squared outputs.
func HalfSquare(_ int, out, dOut []float32) { copy(dOut, out) }

// Distance returns the largest difference between got and want, relative to
// the largest magnitude in want.
func Distance(got, want []float32) float64 {
	worst, scale := 0.0, math.SmallestNonzeroFloat32
	for i, x := range want {
		worst, scale = max(worst, math.Abs(float64(got[i]-x))), max(scale, math.Abs(float64(x)))
	}
	return worst / scale
}
