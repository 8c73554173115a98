package nn

// A Differentiable is a network in main memory that can also compute gradients.
type Differentiable interface {
	Network

	// Backward runs the network on a batch, and overwrites gradient with the derivative
	// of the loss with respect to each of the flat weights.
	Backward(gradient, in []float32, groups []int, loss Loss) error
}

// NewTrainer returns a trainer of net that keeps its state in main memory.
func NewTrainer(net Differentiable) Trainer {
	return &hostTrainer{Differentiable: net}
}

// A hostTrainer runs Adam on the CPU, and gives its network the new weights after each step.
type hostTrainer struct {
	Differentiable
	state    State
	gradient []float32
}

func (t *hostTrainer) Load(s *State) error {
	t.state = s.Clone()
	t.gradient = make([]float32, len(s.Weights))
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
