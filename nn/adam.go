package nn

import (
	"math"
	"slices"
)

// A State is a network's flat weights together with the state of the Adam optimiser
// (Kingma and Ba, 2015).
type State struct {
	Weights  []float32
	Mean     []float32 // Mean is the moving average of each weight's gradient.
	Variance []float32 // Variance is the moving average of the square of each weight's gradient.
	Steps    int       // Steps is the number of steps taken so far.
}

// These are the constants of Adam.
const (
	Beta1   = 0.9   // Beta1 is the factor by which the mean decays in a step.
	Beta2   = 0.999 // Beta2 is the factor by which the variance decays in a step.
	Epsilon = 1e-8  // Epsilon keeps a step finite where the variance is 0.
)

// subnormalGuard is added to both moving averages in each step. Without it, the averages
// of a unit whose gradient stays 0 would decay into subnormal numbers, which are slow.
const subnormalGuard = 1e-30

// NewState returns the state before the first step. The state refers to weights, and does not copy them.
func NewState(weights []float32) *State {
	return &State{
		Weights:  weights,
		Mean:     make([]float32, len(weights)),
		Variance: make([]float32, len(weights)),
	}
}

// Clone returns a copy that shares no memory with s.
func (s *State) Clone() State {
	return State{
		Weights:  slices.Clone(s.Weights),
		Mean:     slices.Clone(s.Mean),
		Variance: slices.Clone(s.Variance),
		Steps:    s.Steps,
	}
}

// Unbiased returns the learning rate for a step, counted from 1, with Adam's correction
// for moving averages that start at 0:
//
//	rate * sqrt(1 - Beta2**step) / (1 - Beta1**step)
func Unbiased(rate float32, step int) float32 {
	meanBias := 1 - math.Pow(Beta1, float64(step))
	varianceBias := 1 - math.Pow(Beta2, float64(step))
	return rate * float32(math.Sqrt(varianceBias)/meanBias)
}

// Descend takes one step of Adam against a gradient. For each weight, with g its gradient:
//
//	mean     = Beta1*mean + (1-Beta1)*g
//	variance = Beta2*variance + (1-Beta2)*g*g
//	weight  -= Unbiased(rate, step) * mean / (sqrt(variance) + Epsilon)
func (s *State) Descend(gradient []float32, rate float32) {
	s.Steps++
	rate = Unbiased(rate, s.Steps)

	// Slices of equal length let the compiler omit the bounds checks in the loop.
	weights := s.Weights[:len(gradient)]
	means := s.Mean[:len(gradient)]
	variances := s.Variance[:len(gradient)]
	for i, g := range gradient {
		mean := Beta1*means[i] + (1-Beta1)*g + subnormalGuard
		variance := Beta2*variances[i] + (1-Beta2)*g*g + subnormalGuard
		means[i] = mean
		variances[i] = variance
		weights[i] -= rate * mean / (float32(math.Sqrt(float64(variance))) + Epsilon)
	}
}
