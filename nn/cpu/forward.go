package cpu

import (
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/nn"
)

// chunkRows is the usual number of rows in a chunk, and so also the most groups that a
// chunk can have. It is a multiple of the height of each of the kernel's tallest tiles.
const chunkRows = 192

// A network holds weights of the built-in architecture, and the memory that one
// goroutine needs to run them.
type network struct {
	spec    nn.Spec
	weights *params
	kernel  gemm.Kernel

	// activations holds the output of each layer for one chunk, with room for maxRows rows.
	activations []gemm.Matrix
	maxRows     int

	// plans holds the products of each layer, but for what depends on the chunk. To build
	// them anew would take a tenth of the time of a small chunk.
	plans []layerPlan

	// These matrices have a row for each group of the chunk.
	groupMeans  gemm.Matrix // A row is the mean of the group's inputs to the layer with mean pooling.
	groupBiases gemm.Matrix // A row is that layer's bias + mean*Pooling.

	zeros  gemm.Matrix // Every row of zeros is the same memory.
	factor [1]float32  // sumRows keeps its factor here, so that it does not allocate.
}

// A layerPlan is the products that one layer computes.
type layerPlan struct {
	main gemm.Product // This computes out = in*Weight + Bias, and a hidden layer's ReLU.
	skip gemm.Product // This adds x*Skip.
}

func (d Device) newNetwork(s nn.Spec) *network {
	return &network{
		spec:    s,
		weights: newParams(s, alignedFloats(paddedSize(s))),
		kernel:  d.kernel,
	}
}

func (n *network) SetWeights(weights []float32) error {
	n.weights.copyFrom(weights)
	return nil
}

func (n *network) Forward(out, in []float32, groups []int) error {
	s := &n.spec
	inputs := asMatrix(in, s.Inputs)
	outputs := asMatrix(out, s.Outputs)
	for chunk := range s.Chunks(len(in)/s.Inputs, groups, chunkRows) {
		result := n.forward(inputs.From(chunk.First), chunk)
		copyRows(outputs.From(chunk.First), result, chunk.Rows, s.Outputs)
	}
	return nil
}

// reserve allocates the memory for a chunk of the given number of rows, with room to grow.
func (n *network) reserve(rows int) {
	n.maxRows = max(rows+rows/2, chunkRows)
	n.activations = make([]gemm.Matrix, len(n.weights.layers))
	for i := range n.activations {
		n.activations[i] = newMatrix(n.maxRows, n.weights.layers[i].outputs())
	}
	widest := n.widestLayer()
	n.groupMeans = newMatrix(chunkRows, widest)
	n.groupBiases = newMatrix(chunkRows, widest)
	n.zeros = newMatrix(1, widest).Row(0)

	n.plans = make([]layerPlan, len(n.weights.layers))
	for i, out := range n.activations {
		l := &n.weights.layers[i]
		cols := padded(l.outputs())
		n.plans[i] = layerPlan{
			main: gemm.Product{
				C: out, Init: l.bias.Row(0), B: l.weight, N: cols, K: l.inputs(), ReLU: i < n.spec.Depth,
			},
			skip: gemm.Product{C: out, Init: out, B: l.skip, N: cols, K: n.spec.Inputs},
		}
	}
}

// widestLayer returns the largest number of outputs of any layer.
func (n *network) widestLayer() int {
	return max(n.spec.Width, n.spec.Outputs)
}

// forward takes one chunk, whose inputs are x, through all layers. It fills
// n.activations and returns the last of them, which is the network's output.
func (n *network) forward(x gemm.Matrix, chunk nn.Chunk) gemm.Matrix {
	if chunk.Rows > n.maxRows {
		n.reserve(chunk.Rows)
	}
	in := x
	for i := range n.weights.layers {
		l := &n.weights.layers[i]
		plan := &n.plans[i]
		plan.main.A = in
		plan.main.M = chunk.Rows
		if l.shape.Pooling.Exists() {
			n.computeGroupBiases(l, in, chunk.Groups)
			n.runByGroup(&plan.main, n.groupBiases, chunk.Groups)
			plan.main.C = n.activations[i] // runByGroup has moved it.
		} else {
			n.kernel.Run(&plan.main)
		}
		if l.shape.Skip.Exists() {
			plan.skip.A = x
			plan.skip.M = chunk.Rows
			n.kernel.Run(&plan.skip)
		}
		in = n.activations[i]
	}
	return in
}

// computeGroupBiases fills n.groupMeans and n.groupBiases for a layer with mean pooling.
// The term mean(in)*Pooling is the same for all rows of a group, so it acts as part of the bias.
func (n *network) computeGroupBiases(l *layer, in gemm.Matrix, groups []int) {
	first := 0
	for g, rows := range groups {
		n.sumRows(n.groupMeans.From(g), n.zeros, in.From(first), rows, l.inputs(), 1/float32(rows))
		first += rows
	}
	n.kernel.Run(&gemm.Product{
		C: n.groupBiases, Init: l.bias.Row(0), A: n.groupMeans, B: l.pooling,
		M: len(groups), N: padded(l.outputs()), K: l.inputs(),
	})
}

// sumRows sets the first row of dst to the first row of init, plus factor times the sum
// of the first rows of src. It multiplies src by a row whose every element is factor.
func (n *network) sumRows(dst, init, src gemm.Matrix, rows, cols int, factor float32) {
	n.factor[0] = factor
	n.kernel.Run(&gemm.Product{
		C: dst, Init: init, A: asMatrix(n.factor[:], 0), TransposeA: true, B: src,
		M: 1, N: padded(cols), K: rows,
	})
}

// runByGroup runs a product over the rows of a chunk one group at a time. In place of
// p.Init, every row of group g starts from row g of init. It modifies p.
func (n *network) runByGroup(p *gemm.Product, init gemm.Matrix, groups []int) {
	for g, rows := range groups {
		p.M = rows
		p.Init = init.Row(g)
		n.kernel.Run(p)
		if g == len(groups)-1 {
			return
		}
		p.A = p.A.From(rows)
		p.C = p.C.From(rows)
		if p.Gate != nil {
			p.Gate = p.Gate[rows*p.C.Stride:]
		}
	}
}
