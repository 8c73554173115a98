package nn

import (
	"math"
	"slices"
)

// State is a network's weights with the moments of Adam (Kingma and Ba, 2015).
type State struct {
	Weights, Mean, Variance []float32
	Steps                   int
}

// Adam's constants.
const (
	Beta1   = 0.9
	Beta2   = 0.999
	Epsilon = 1e-8
)

// NewState returns the state before the first step.
func NewState(weights []float32) *State {
	return &State{Weights: weights, Mean: make([]float32, len(weights)), Variance: make([]float32, len(weights))}
}

// Clone returns a copy that shares no memory with s.
func (s *State) Clone() State {
	return State{slices.Clone(s.Weights), slices.Clone(s.Mean), slices.Clone(s.Variance), s.Steps}
}

// Unbiased returns the rate of a step, counted from 1, corrected for the
// moments' start at 0.
func Unbiased(rate float32, step int) float32 {
	return rate * float32(math.Sqrt(1-math.Pow(Beta2, float64(step)))/(1-math.Pow(Beta1, float64(step))))
}

// Descend takes one step against a gradient.
func (s *State) Descend(gradient []float32, rate float32) {
	s.Steps++
	rate = Unbiased(rate, s.Steps)
	weights, mean, variance := s.Weights[:len(gradient)], s.Mean[:len(gradient)], s.Variance[:len(gradient)]
	for i, g := range gradient {
		// The tiny terms keep a dead unit's moments from decaying into
		// subnormal numbers, which are slow.
		m := Beta1*mean[i] + (1-Beta1)*g + 1e-30
		v := Beta2*variance[i] + (1-Beta2)*g*g + 1e-30
		mean[i], variance[i] = m, v
		weights[i] -= rate * m / (float32(math.Sqrt(float64(v))) + Epsilon)
	}
}

// A Differentiable is a network in the host's memory that can also run backward.
type Differentiable interface {
	Network
	Backward(gradient, in []float32, groups []int, loss Loss) error
}

// NewTrainer returns a trainer that keeps its state in the host's memory.
func NewTrainer(net Differentiable) Trainer { return &hostTrainer{Differentiable: net} }

type hostTrainer struct {
	Differentiable
	state    State
	gradient []float32
}

func (t *hostTrainer) Load(s *State) error {
	t.state, t.gradient = s.Clone(), make([]float32, len(s.Weights))
	return t.SetWeights(s.Weights)
}

func (t *hostTrainer) Save(s *State) error {
	*s = t.state.Clone()
	return nil
}

func (t *hostTrainer) Step(in []float32, groups []int, loss Loss, rate float32, share func([]float32) error) error {
	if err := t.Backward(t.gradient, in, groups, loss); err != nil {
		return err
	}
	if share != nil {
		if err := share(t.gradient); err != nil {
			return err
		}
	}
	t.state.Descend(t.gradient, rate)
	return t.SetWeights(t.state.Weights)
}
