package nn

import (
	"math"
	"math/rand/v2"
)

// sampleNoise is the standard deviation of the noise that [Sample] adds to each weight.
const sampleNoise = 0.02

// Sample returns random weights, and random inputs for a batch with the given groups.
// It is for checking and timing devices. The weights are those of [Spec.Init] plus
// noise, so that the biases and the output layer are not 0.
func Sample(s Spec, groups []int, rng *rand.Rand) (weights, in []float32) {
	weights = s.Init(rng)
	for i := range weights {
		weights[i] += float32(sampleNoise * rng.NormFloat64())
	}

	rows := 0
	for _, groupRows := range groups {
		rows += groupRows
	}
	in = make([]float32, rows*s.Inputs)
	fillNormal(in, 1, rng)
	return weights, in
}

// HalfSquare is the [Loss] that is half the sum of the squared outputs. Its derivative
// with respect to an output is that output.
func HalfSquare(_ int, out, dOut []float32) {
	copy(dOut, out)
}

// Distance returns the largest difference between an element of got and that of want,
// divided by the largest magnitude in want. It returns NaN if any element is NaN.
func Distance(got, want []float32) float64 {
	difference := 0.0
	magnitude := math.SmallestNonzeroFloat32
	for i, x := range want {
		difference = max(difference, math.Abs(float64(got[i]-x)))
		magnitude = max(magnitude, math.Abs(float64(x)))
	}
	return difference / magnitude
}
