package graph

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/allot-sched/allot/nn"
)

// A programKey identifies a program. A graph has fixed shapes, so the numbers of rows
// and groups are rounded up to powers of two, and a few programs serve all chunks.
type programKey struct {
	rows     int
	groups   int
	backward bool // A backward program also computes gradients.
}

// A program is a compiled graph, with the memory of its inputs and its results.
//
// Mean pooling is written as products with the matrices average and spread, because
// gorgonia's Concat has a wrong gradient at some widths.
type program struct {
	key     programKey
	machine gorgonia.VM

	// These slices are the inputs of the graph. A slice is nil if the graph does not use it.
	x       []float32 // This matrix is rows by inputs.
	average []float32 // This matrix is groups by rows, and averages the rows of each group.
	spread  []float32 // This matrix is rows by groups, and copies a group's value to each of its rows.
	dOut    []float32 // This matrix is rows by outputs.

	out       gorgonia.Value
	gradients []gorgonia.Value // The gradients are in the order of [nn.Spec.Tensors].
}

// run runs the program on a chunk. The rows beyond the chunk are zero, and add nothing to the gradients.
func (p *program) run(x, dOut []float32, groups []int) error {
	clear(p.x)
	clear(p.average)
	clear(p.spread)
	clear(p.dOut)

	copy(p.x, x)
	copy(p.dOut, dOut)
	row := 0
	for group, rows := range groups {
		for range rows {
			p.average[group*p.key.rows+row] = 1 / float32(rows)
			p.spread[row*p.key.groups+group] = 1
			row++
		}
	}

	p.machine.Reset()
	return p.machine.RunAll()
}

// compile returns a program for the built-in architecture. The program refers to weights, and does not copy them.
func compile(s nn.Spec, weights []float32, key programKey) (*program, error) {
	p := &program{key: key, x: make([]float32, key.rows*s.Inputs)}
	b := &builder{program: p, graph: gorgonia.NewGraph(), weights: weights}

	x := b.matrix("x", key.rows, s.Inputs, p.x)
	out := x
	for i, layer := range s.Layers() {
		out = b.layer(layer, x, out)
		if i < s.Depth {
			out = gorgonia.Must(gorgonia.Rectify(out))
		}
	}
	gorgonia.Read(out, &p.out)

	if key.backward {
		if err := b.differentiate(out, s.Outputs); err != nil {
			return nil, fmt.Errorf("gorgonia: %w", err)
		}
	}
	p.machine = gorgonia.NewTapeMachine(b.graph)
	return p, nil
}

// A builder adds nodes to the graph of a program.
type builder struct {
	program *program
	graph   *gorgonia.ExprGraph
	weights []float32
	learned gorgonia.Nodes // The list has a node for each tensor of weights that has been used.
}

// matrix returns an input node whose value is stored in data.
func (b *builder) matrix(name string, rows, cols int, data []float32) *gorgonia.Node {
	value := tensor.New(tensor.WithShape(rows, cols), tensor.WithBacking(data))
	return gorgonia.NewMatrix(b.graph, tensor.Float32,
		gorgonia.WithName(name), gorgonia.WithShape(rows, cols), gorgonia.WithValue(value))
}

// weight returns the node of a tensor of weights, and records it as one that needs a gradient.
func (b *builder) weight(t nn.Tensor) *gorgonia.Node {
	node := b.matrix(t.Name, t.Rows, t.Cols, t.Of(b.weights))
	b.learned = append(b.learned, node)
	return node
}

// layer returns the node for in*Weight + Bias + mean(in)*Pooling + x*Skip.
func (b *builder) layer(l nn.Layer, x, in *gorgonia.Node) *gorgonia.Node {
	out := multiply(in, b.weight(l.Weight))
	out = gorgonia.Must(gorgonia.BroadcastAdd(out, b.weight(l.Bias), nil, []byte{0}))
	if l.Pooling.Exists() {
		out = add(out, b.meanPooling(l.Pooling, in))
	}
	if l.Skip.Exists() {
		out = add(out, multiply(x, b.weight(l.Skip)))
	}
	return out
}

// meanPooling returns the node for spread * (average*in) * pooling.
func (b *builder) meanPooling(pooling nn.Tensor, in *gorgonia.Node) *gorgonia.Node {
	p := b.program
	p.average = make([]float32, p.key.groups*p.key.rows)
	p.spread = make([]float32, p.key.rows*p.key.groups)

	means := multiply(b.matrix("average", p.key.groups, p.key.rows, p.average), in)
	spread := b.matrix("spread", p.key.rows, p.key.groups, p.spread)
	return multiply(spread, multiply(means, b.weight(pooling)))
}

// differentiate adds the nodes that compute the gradients. By the chain rule, the gradient
// of the loss is that of sum(out*dOut), where the product is elementwise and dOut is constant.
func (b *builder) differentiate(out *gorgonia.Node, outputs int) error {
	p := b.program
	p.dOut = make([]float32, p.key.rows*outputs)
	dOut := b.matrix("dOut", p.key.rows, outputs, p.dOut)
	terms := gorgonia.Must(gorgonia.HadamardProd(out, dOut))
	cost := gorgonia.Must(gorgonia.Sum(terms))

	gradients, err := gorgonia.Grad(cost, b.learned...)
	if err != nil {
		return err
	}
	p.gradients = make([]gorgonia.Value, len(gradients))
	for i, node := range gradients {
		gorgonia.Read(node, &p.gradients[i])
	}
	return nil
}

func multiply(a, b *gorgonia.Node) *gorgonia.Node {
	return gorgonia.Must(gorgonia.Mul(a, b))
}

func add(a, b *gorgonia.Node) *gorgonia.Node {
	return gorgonia.Must(gorgonia.Add(a, b))
}

// floats returns the elements of a value. Gorgonia holds a matrix of one element as a scalar.
func floats(v gorgonia.Value) []float32 {
	if x, ok := v.Data().(float32); ok {
		return []float32{x}
	}
	return v.Data().([]float32)
}
