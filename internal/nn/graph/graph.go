// Package graph runs networks as gorgonia graphs, with symbolic gradients. It is
// slow and plain: the reference that the other back ends are tested against, and
// the place to try a new architecture.
package graph

import (
	"fmt"
	"math/bits"

	g "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/allot-sched/allot/nn"
)

const chunkRows = 256

// Device is the gorgonia back end.
type Device struct{}

// Name implements [nn.Device].
func (Device) Name() string { return "gorgonia" }

// Close implements [nn.Device].
func (Device) Close() error { return nil }

// Networks implements [nn.Device].
func (Device) Networks(s nn.Spec, threads int) (nets []nn.Network, err error) {
	for range threads {
		nets = append(nets, newNetwork(s))
	}
	return nets, nil
}

// Trainer implements [nn.Device].
func (Device) Trainer(s nn.Spec, _ int) (nn.Trainer, error) { return nn.NewTrainer(newNetwork(s)), nil }

type network struct {
	spec     nn.Spec
	weights  []float32
	programs map[programKey]*program
}

// Graphs have fixed shapes, so rows and groups are padded to powers of two.
type programKey struct {
	rows, groups int
	backward     bool
}

// A program is a compiled graph and the memory behind its inputs.
type program struct {
	machine               g.VM
	x, mean, spread, dOut []float32
	out                   g.Value
	gradients             []g.Value // one for each tensor
}

func newNetwork(s nn.Spec) *network {
	return &network{s, make([]float32, s.Size()), map[programKey]*program{}}
}

// build writes out the architecture. Pooling is two products, with matrices that
// average each group's rows and hand the result back to them, since gorgonia's
// Concat has a wrong gradient at some widths.
func (n *network) build(key programKey) (*program, error) {
	graph, p := g.NewGraph(), &program{}
	matrix := func(name string, rows, cols int, data *[]float32) *g.Node {
		if *data == nil {
			*data = make([]float32, rows*cols)
		}
		value := tensor.New(tensor.WithShape(rows, cols), tensor.WithBacking(*data))
		return g.NewMatrix(graph, tensor.Float32, g.WithName(name), g.WithShape(rows, cols), g.WithValue(value))
	}
	var learned g.Nodes
	weight := func(t nn.Tensor) *g.Node {
		data := t.Of(n.weights)
		learned = append(learned, matrix(t.Name, t.Rows, t.Cols, &data))
		return learned[len(learned)-1]
	}
	times := func(a, b *g.Node) *g.Node { return g.Must(g.Mul(a, b)) }
	plus := func(a, b *g.Node) *g.Node { return g.Must(g.Add(a, b)) }

	x := matrix("x", key.rows, n.spec.Inputs, &p.x)
	h := x
	for i, l := range n.spec.Layers() {
		in := h
		h = times(in, weight(l.Weight))
		h = g.Must(g.BroadcastAdd(h, weight(l.Bias), nil, []byte{0}))
		if l.Pool.Rows > 0 {
			mean := times(matrix("mean", key.groups, key.rows, &p.mean), in)
			h = plus(h, times(matrix("spread", key.rows, key.groups, &p.spread), times(mean, weight(l.Pool))))
		}
		if l.Skip.Rows > 0 {
			h = plus(h, times(x, weight(l.Skip)))
		}
		if i < n.spec.Depth {
			h = g.Must(g.Rectify(h))
		}
	}
	g.Read(h, &p.out)
	if key.backward {
		cost := g.Must(g.Sum(g.Must(g.HadamardProd(h, matrix("dOut", key.rows, n.spec.Outputs, &p.dOut)))))
		gradients, err := g.Grad(cost, learned...)
		if err != nil {
			return nil, fmt.Errorf("gorgonia: %w", err)
		}
		p.gradients = make([]g.Value, len(gradients))
		for i, node := range gradients {
			g.Read(node, &p.gradients[i])
		}
	}
	p.machine = g.NewTapeMachine(graph)
	return p, nil
}

// run runs one chunk, backward too if dOut is given.
func (n *network) run(in, dOut []float32, c nn.Chunk) (p *program, err error) {
	roundUp := func(n int) int { return 1 << bits.Len(uint(max(n, 2)-1)) }
	key := programKey{roundUp(c.Rows), roundUp(len(c.Groups)), dOut != nil}
	if p = n.programs[key]; p == nil {
		if p, err = n.build(key); err != nil {
			return nil, err
		}
		n.programs[key] = p
	}
	for _, data := range [][]float32{p.x, p.mean, p.spread, p.dOut} {
		clear(data)
	}
	copy(p.x, in[c.First*n.spec.Inputs:][:c.Rows*n.spec.Inputs])
	copy(p.dOut, dOut)
	row := 0
	for group, rows := range c.Groups {
		for range rows {
			p.mean[group*key.rows+row], p.spread[row*key.groups+group] = 1/float32(rows), 1
			row++
		}
	}
	p.machine.Reset()
	return p, p.machine.RunAll()
}

func floats(v g.Value) []float32 {
	if x, ok := v.Data().(float32); ok {
		return []float32{x}
	}
	return v.Data().([]float32)
}

func (n *network) SetWeights(weights []float32) error {
	copy(n.weights, weights)
	return nil
}

func (n *network) Forward(out, in []float32, groups []int) error {
	for c := range n.spec.Chunks(len(in)/n.spec.Inputs, groups, chunkRows) {
		p, err := n.run(in, nil, c)
		if err != nil {
			return err
		}
		copy(out[c.First*n.spec.Outputs:][:c.Rows*n.spec.Outputs], floats(p.out))
	}
	return nil
}

func (n *network) Backward(gradient, in []float32, groups []int, loss nn.Loss) error {
	clear(gradient)
	for c := range n.spec.Chunks(len(in)/n.spec.Inputs, groups, chunkRows) {
		p, err := n.run(in, nil, c)
		if err != nil {
			return err
		}
		dOut := make([]float32, c.Rows*n.spec.Outputs)
		loss(c.First, floats(p.out)[:len(dOut)], dOut)
		if p, err = n.run(in, dOut, c); err != nil {
			return err
		}
		for i, t := range n.spec.Tensors() {
			for k, x := range floats(p.gradients[i]) {
				gradient[t.Offset+k] += x
			}
		}
	}
	return nil
}
