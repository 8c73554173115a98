package cpu

import (
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// A backwardPass is a network with the memory that one goroutine needs to compute gradients.
// In this file, dX names the derivative of the loss with respect to X.
type backwardPass struct {
	network

	// transposed holds the transposes of each layer's weights. All passes share it.
	transposed []transposedLayer

	// dLayers holds the derivatives for the output and the input of one layer. The two
	// buffers exchange roles at each layer, since its input is the output of the one before.
	dLayers [2][]float32

	// These matrices have a row for each group of the chunk.
	dGroupBiases gemm.Matrix // A row is the sum of dOut over the group.
	dGroupInputs gemm.Matrix // A row is the part of dIn that reaches each of the group's rows through the mean.

	// These slices hold the network's outputs and their derivatives without padding, as an [nn.Loss] takes them.
	lossOut  []float32
	lossDOut []float32
}

// A transposedLayer holds the matrices that carry derivatives from a layer's output to its input.
type transposedLayer struct {
	weight  gemm.Matrix
	pooling gemm.Matrix
}

// addGradient runs one chunk, whose inputs are x, forward and backward, and adds its gradient to gradient.
func (b *backwardPass) addGradient(gradient *params, x gemm.Matrix, chunk nn.Chunk, loss nn.Loss) {
	outputs := b.forward(x, chunk)
	b.reserveDerivatives()
	dOut := asMatrix(b.dLayers[0], outputs.Stride)
	dIn := asMatrix(b.dLayers[1], b.activations[0].Stride)
	b.differentiateLoss(dOut, outputs, chunk, loss)

	for i := b.spec.Depth; i > 0; i-- {
		in := b.activations[i-1]
		dLayer := &gradient.layers[i]
		b.addLayerGradient(dLayer, x, in, dOut, chunk.Rows)

		// The derivative for the input is dIn = dOut*transpose(Weight), but 0 where the ReLU made the input 0.
		product := gemm.Product{
			C: dIn, Init: b.zeros, A: dOut, B: b.transposed[i].weight, Gate: in.Data,
			M: chunk.Rows, N: padded(dLayer.inputs()), K: dLayer.outputs(),
		}
		if dLayer.shape.Pooling.Exists() {
			b.backwardPooling(dLayer, b.transposed[i].pooling, dOut, chunk.Groups)
			b.runByGroup(&product, b.dGroupInputs, chunk.Groups)
		} else {
			b.kernel.Run(&product)
		}

		// Every layer before this one is hidden, so both buffers now take a hidden layer's stride.
		dOut, dIn = dIn, asMatrix(dOut.Data, dIn.Stride)
	}
	b.addLayerGradient(&gradient.layers[0], x, x, dOut, chunk.Rows)
}

// reserveDerivatives makes room for the derivatives of as many rows as the activations have room for.
func (b *backwardPass) reserveDerivatives() {
	// A narrower layer can have the larger stride, by up to the cache line that strideFor adds.
	widest := b.widestLayer()
	size := b.maxRows * strideFor(widest+cacheLineFloats)
	if len(b.dLayers[0]) >= size {
		return
	}
	b.dLayers[0] = alignedFloats(size)
	b.dLayers[1] = alignedFloats(size)
	b.dGroupBiases = newMatrix(chunkRows, widest)
	b.dGroupInputs = newMatrix(chunkRows, widest)
}

// differentiateLoss sets dOut to the derivative of the loss with respect to a chunk's outputs, with zeros as padding.
func (b *backwardPass) differentiateLoss(dOut, outputs gemm.Matrix, chunk nn.Chunk, loss nn.Loss) {
	cols := b.spec.Outputs
	b.lossOut = scratch.Grow(b.lossOut, chunk.Rows*cols)
	b.lossDOut = scratch.Grow(b.lossDOut, chunk.Rows*cols)

	copyRows(asMatrix(b.lossOut, cols), outputs, chunk.Rows, cols)
	loss(chunk.First, b.lossOut, b.lossDOut)
	clear(dOut.Data[:chunk.Rows*dOut.Stride])
	copyRows(dOut, asMatrix(b.lossDOut, cols), chunk.Rows, cols)
}

// addLayerGradient adds a chunk's terms to the gradient of a layer whose input is in:
//
//	dWeight += transpose(in) * dOut
//	dBias   += the sum of the rows of dOut
//	dSkip   += transpose(x) * dOut
func (b *backwardPass) addLayerGradient(dLayer *layer, x, in, dOut gemm.Matrix, rows int) {
	b.addOuterProducts(dLayer.weight, in, dOut, rows, dLayer.inputs(), dLayer.outputs())
	b.sumRows(dLayer.bias, dLayer.bias, dOut, rows, dLayer.outputs(), 1)
	if dLayer.shape.Skip.Exists() {
		b.addOuterProducts(dLayer.skip, x, dOut, rows, b.spec.Inputs, dLayer.outputs())
	}
}

// addOuterProducts adds transpose(in)*dOut to dst, where in is rows by inputs and dOut is rows by outputs.
func (b *backwardPass) addOuterProducts(dst, in, dOut gemm.Matrix, rows, inputs, outputs int) {
	b.kernel.Run(&gemm.Product{
		C: dst, Init: dst, A: in, TransposeA: true, B: dOut,
		M: inputs, N: padded(outputs), K: rows,
	})
}

// backwardPooling is the reverse of computeGroupBiases. It adds to the gradient of the
// layer's pooling matrix, and fills b.dGroupInputs:
//
//	dGroupBiases = the sum of the rows of dOut in each group
//	dPooling    += transpose(groupMeans) * dGroupBiases
//	dGroupInputs = dGroupBiases / the rows in each group * transpose(Pooling)
func (b *backwardPass) backwardPooling(dLayer *layer, transposedPooling, dOut gemm.Matrix, groups []int) {
	outputs := dLayer.outputs()
	first := 0
	for g, rows := range groups {
		b.sumRows(b.dGroupBiases.From(g), b.zeros, dOut.From(first), rows, outputs, 1)
		first += rows
	}
	b.addOuterProducts(dLayer.pooling, b.groupMeans, b.dGroupBiases, len(groups), dLayer.inputs(), outputs)

	// A sum over one row scales that row in place.
	for g, rows := range groups {
		row := b.dGroupBiases.From(g)
		b.sumRows(row, b.zeros, row, 1, outputs, 1/float32(rows))
	}
	b.kernel.Run(&gemm.Product{
		C: b.dGroupInputs, Init: b.zeros, A: b.dGroupBiases, B: transposedPooling,
		M: len(groups), N: padded(dLayer.inputs()), K: outputs,
	})
}
