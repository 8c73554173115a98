package cpu

import (
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/nn"
)

// A params holds the weights of a network, or their gradient, as matrices whose rows
// are padded for the kernel.
type params struct {
	layers []layer

	// These slices list the same matrices as layers, and the tensor that each matrix holds.
	matrices []gemm.Matrix
	tensors  []nn.Tensor
}

// A layer holds a padded matrix for each tensor of its shape. The matrix of a tensor
// that does not exist has no data.
type layer struct {
	shape   nn.Layer
	weight  gemm.Matrix
	bias    gemm.Matrix
	pooling gemm.Matrix
	skip    gemm.Matrix
}

// inputs returns the number of values that the layer receives for each row.
func (l *layer) inputs() int { return l.shape.Weight.Rows }

// outputs returns the number of values that the layer computes for each row.
func (l *layer) outputs() int { return l.shape.Weight.Cols }

// paddedSize returns the number of elements in the params of a network.
func paddedSize(s nn.Spec) int {
	size := 0
	for _, t := range s.Tensors() {
		size += t.Rows * strideFor(t.Cols)
	}
	return size
}

// newParams returns params that are stored in the first paddedSize(s) elements of data.
func newParams(s nn.Spec, data []float32) *params {
	p := &params{}
	nextMatrix := func(t nn.Tensor) gemm.Matrix {
		if !t.Exists() {
			return gemm.Matrix{}
		}
		stride := strideFor(t.Cols)
		m := asMatrix(data[:t.Rows*stride], stride)
		data = data[len(m.Data):]
		p.matrices = append(p.matrices, m)
		p.tensors = append(p.tensors, t)
		return m
	}
	for _, shape := range s.Layers() {
		p.layers = append(p.layers, layer{
			shape:   shape,
			weight:  nextMatrix(shape.Weight),
			bias:    nextMatrix(shape.Bias),
			pooling: nextMatrix(shape.Pooling),
			skip:    nextMatrix(shape.Skip),
		})
	}
	return p
}

// copyFrom copies flat weights into the padded matrices.
func (p *params) copyFrom(flat []float32) {
	for i, t := range p.tensors {
		copyRows(p.matrices[i], asMatrix(t.Of(flat), t.Cols), t.Rows, t.Cols)
	}
}

// copyTo copies the padded matrices into a slice with the layout of flat weights.
func (p *params) copyTo(flat []float32) {
	for i, t := range p.tensors {
		copyRows(asMatrix(t.Of(flat), t.Cols), p.matrices[i], t.Rows, t.Cols)
	}
}
