// Package graph runs networks as gorgonia graphs, with symbolic gradients. The package is
// slow and plain, and serves as the reference that the other devices are tested against.
package graph

import (
	"math/bits"

	"github.com/allot-sched/allot/nn"
)

// chunkRows is the usual number of rows that a graph takes at once.
const chunkRows = 256

// Device is the gorgonia device. It runs only the built-in architecture.
type Device struct{}

// Name implements [nn.Device].
func (Device) Name() string { return string(nn.Gorgonia) }

// Close implements [nn.Device].
func (Device) Close() error { return nil }

// Networks implements [nn.Device]. It returns one network for each thread.
func (Device) Networks(s nn.Spec, threads int) ([]nn.Network, error) {
	if err := s.RequireBuiltin(nn.Gorgonia); err != nil {
		return nil, err
	}
	var nets []nn.Network
	for range threads {
		nets = append(nets, newNetwork(s))
	}
	return nets, nil
}

// Trainer implements [nn.Device]. The trainer uses one thread.
func (Device) Trainer(s nn.Spec, _ int) (nn.Trainer, error) {
	if err := s.RequireBuiltin(nn.Gorgonia); err != nil {
		return nil, err
	}
	return nn.NewTrainer(newNetwork(s)), nil
}

// A network holds flat weights, and the programs that have been compiled to run them.
type network struct {
	spec     nn.Spec
	weights  []float32 // Every program reads its weights from this slice.
	programs map[programKey]*program
}

func newNetwork(s nn.Spec) *network {
	return &network{
		spec:     s,
		weights:  make([]float32, s.Size()),
		programs: map[programKey]*program{},
	}
}

func (n *network) SetWeights(weights []float32) error {
	copy(n.weights, weights)
	return nil
}

func (n *network) Forward(out, in []float32, groups []int) error {
	s := n.spec
	for chunk := range s.Chunks(len(in)/s.Inputs, groups, chunkRows) {
		p, err := n.run(in, nil, chunk)
		if err != nil {
			return err
		}
		copy(out[chunk.First*s.Outputs:][:chunk.Rows*s.Outputs], floats(p.out))
	}
	return nil
}

// Backward runs each chunk twice: first for the outputs, from which the loss gives its
// derivatives, and then with those derivatives for the gradient.
func (n *network) Backward(gradient, in []float32, groups []int, loss nn.Loss) error {
	s := n.spec
	clear(gradient)
	for chunk := range s.Chunks(len(in)/s.Inputs, groups, chunkRows) {
		forward, err := n.run(in, nil, chunk)
		if err != nil {
			return err
		}
		dOut := make([]float32, chunk.Rows*s.Outputs)
		loss(chunk.First, floats(forward.out)[:len(dOut)], dOut)

		backward, err := n.run(in, dOut, chunk)
		if err != nil {
			return err
		}
		for i, t := range s.Tensors() {
			for k, x := range floats(backward.gradients[i]) {
				gradient[t.Offset+k] += x
			}
		}
	}
	return nil
}

// run runs one chunk of a batch, and returns the program that holds the results. If dOut,
// the derivative of the loss for the chunk's outputs, is not nil, the results include gradients.
func (n *network) run(in, dOut []float32, chunk nn.Chunk) (*program, error) {
	p, err := n.program(programKey{
		rows:     roundUp(chunk.Rows),
		groups:   roundUp(len(chunk.Groups)),
		backward: dOut != nil,
	})
	if err != nil {
		return nil, err
	}
	x := in[chunk.First*n.spec.Inputs:][:chunk.Rows*n.spec.Inputs]
	return p, p.run(x, dOut, chunk.Groups)
}

// program returns the program for a key, and compiles it on first use.
func (n *network) program(key programKey) (*program, error) {
	if p, ok := n.programs[key]; ok {
		return p, nil
	}
	p, err := compile(n.spec, n.weights, key)
	if err != nil {
		return nil, err
	}
	n.programs[key] = p
	return p, nil
}

// roundUp returns the least power of two that is at least n and at least 2.
func roundUp(n int) int {
	return 1 << bits.Len(uint(max(n, 2)-1))
}
