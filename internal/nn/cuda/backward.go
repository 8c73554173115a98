package cuda

import "github.com/allot-sched/allot/nn"

const (
	// A gradient is a sum over the rows of a batch. The sum is cut into parts, each with
	// its own blocks, so that the gradient of a small matrix can still occupy the whole GPU.
	rowsPerPart = 256
	maxParts    = 128

	// productSide is the side of the square that one block of the product kernel computes.
	// It equals SIDE in kernels.cu.
	productSide = 64
)

// reserveBackward makes room for the backward pass of the batch that was last sent.
func (t *trainer) reserveBackward() {
	s := t.spec
	rows := t.rows()
	t.gradientParts = min(divideUp(rows, rowsPerPart), maxParts)
	t.reserve(&t.gradient, t.gradientParts*t.size)
	t.reserve(&t.activations, s.Depth*rows*s.Width)
	t.reserve(&t.dHidden[0], rows*s.Width)
	t.reserve(&t.dHidden[1], rows*s.Width)
	t.reserve(&t.rowGroup, rows)

	groupWords := len(t.blocks) * max(s.Width, s.Outputs)
	t.reserve(&t.groupMeans, groupWords)
	t.reserve(&t.dOutSums, groupWords)
	t.reserve(&t.dOutMeans, groupWords)
	t.reserve(&t.dGroupInputs, groupWords)
}

// backward launches the kernels that compute t.gradient from t.dOut.
func (t *trainer) backward() {
	s := t.spec
	rows := t.rows()
	layers := s.Layers()
	dOut := t.dOut.address
	for i := s.Depth; i > 0; i-- {
		layer := layers[i]
		in := t.activations.at((i - 1) * rows * s.Width)
		t.layerGradient(layer, in, dOut)

		// The derivative for the input is dIn = dOut*transpose(Weight), but 0 where the ReLU made the input 0.
		dIn := t.dHidden[i%2]
		product := t.timesTranspose(dIn, dOut, layer.Weight, rows)
		product.gate = in
		if layer.Pooling.Exists() {
			t.backwardPooling(layer.Pooling, dOut)
			product.add = t.dGroupInputs.address
			product.rowGroup = t.rowGroup.address
		}
		t.launchProduct(product, 1)
		dOut = dIn.address
	}
	t.layerGradient(layers[0], t.x.address, dOut)
}

// layerGradient computes the gradient of a layer whose input is in, apart from its pooling matrix:
//
//	dWeight = transpose(in) * dOut
//	dBias   = the sum of the rows of dOut
//	dSkip   = transpose(x) * dOut
func (t *trainer) layerGradient(layer nn.Layer, in, dOut uintptr) {
	rows := t.rows()
	t.tensorGradient(layer.Weight, in, layer.Weight.Rows, dOut, rows)
	t.tensorGradient(layer.Bias, t.one.address, 0, dOut, rows)
	if layer.Skip.Exists() {
		t.tensorGradient(layer.Skip, t.x.address, t.spec.Inputs, dOut, rows)
	}
}

// backwardPooling computes the gradient of the pooling matrix, and fills t.dGroupInputs and t.rowGroup:
//
//	dPooling     = transpose(groupMeans) * dOutSums
//	dGroupInputs = dOutMeans * transpose(Pooling)
func (t *trainer) backwardPooling(pooling nn.Tensor, dOut uintptr) {
	groups := len(t.blocks)
	launch(&t.driver, t.kernels.groupSum, linearGrid(groups), 0, &groupSumArgs{
		groups:   t.groups.address,
		matrix:   dOut,
		sums:     t.dOutSums.address,
		means:    t.dOutMeans.address,
		rowGroup: t.rowGroup.address,
		cols:     int64(pooling.Cols),
	})
	t.tensorGradient(pooling, t.groupMeans.address, t.spec.Width, t.dOutSums.address, groups)
	t.launchProduct(t.timesTranspose(t.dGroupInputs, t.dOutMeans.address, pooling, groups), 1)
}

// tensorGradient sets the gradient of a tensor to transpose(in)*dOut, as partial sums.
// Both matrices have the given number of rows, and those of in start inStride elements apart.
func (t *trainer) tensorGradient(w nn.Tensor, in uintptr, inStride int, dOut uintptr, rows int) {
	t.launchProduct(&productArgs{
		c: t.gradient.at(w.Offset), a: in, b: dOut,
		m: int32(w.Rows), n: int32(w.Cols), k: int32(rows),
		aRow: 1, aStep: int32(inStride),
		bStep: int32(w.Cols), bCol: 1,
		partStride: int32(t.size),
	}, t.gradientParts)
}

// timesTranspose returns the arguments for dst = dOut*transpose(w), where dOut has the given number of rows.
func (t *trainer) timesTranspose(dst buffer, dOut uintptr, w nn.Tensor, rows int) *productArgs {
	return &productArgs{
		c: dst.address, a: dOut, b: t.weights.at(w.Offset),
		m: int32(rows), n: int32(w.Rows), k: int32(w.Cols),
		aRow: int32(w.Cols), aStep: 1,
		bStep: 1, bCol: int32(w.Cols),
	}
}

// launchProduct launches the product kernel, with the sum cut into a number of parts.
func (t *trainer) launchProduct(p *productArgs, parts int) {
	blocks := grid{x: divideUp(int(p.m), productSide), y: divideUp(int(p.n), productSide), z: parts}
	launch(&t.driver, t.kernels.product, blocks, 0, p)
}
