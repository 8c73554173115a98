package cuda

import "github.com/allot-sched/allot/nn"

// A gradient is a sum over the strips of a batch. The sum is cut into parts, so that the gradient of a
// small network can still occupy the whole GPU. The parts depend on the batch alone, and so does the rounding.
const (
	busyBlocks    = 264 // This is two for each multiprocessor of an H100.
	minPartStrips = 4

	// The parts take time to write and to add, so they may take only this many times the memory of a hidden layer.
	maxPartLayers = 3
)

// backward launches the kernels that compute the parts of t.gradient from t.dOut.
func (t *trainer) backward() {
	s := t.spec
	dOut := sourceArgs{matrix: t.dOut.address, result: t.derivativeOf(s.Depth), backward: 1}

	// The derivative for a layer's input is dOut*transpose(Weight), but 0 where the ReLU made that input 0.
	steps := t.steps[:0]
	var input uintptr
	for i := s.Depth; i > 0; i-- {
		result := t.derivativeOf(i - 1)
		steps = append(steps, stepArgs{
			terms:  [2]termArgs{t.backwardTerm(input, t.layers[i].Weight)},
			gate:   t.hidden[i-1].address,
			result: result,
		})
		input = result.tiles
	}

	// The last step needs sums over whole groups, if the network has mean pooling.
	if s.Pooled {
		last := len(steps) - 1
		t.runChain(&t.rows, dOut, steps[:last]...)
		steps = steps[last:]
		steps[0].groupRows = t.backwardPooling()
	}
	t.runChain(&t.rows, dOut, steps...)
	t.sumGradient()
}

// derivativeOf returns the places of the derivative for the outputs of a layer, before their ReLU.
func (t *trainer) derivativeOf(layer int) resultArgs {
	cols := t.layers[layer].Weight.Cols
	return resultArgs{
		tiles:     t.tiled(&t.dLayer[layer], &t.rows, cols),
		stripSums: t.reserve(&t.dLayerSums[layer], len(t.rows.strips)*cols),
		cols:      int64(cols),
	}
}

// backwardPooling launches the kernel for dGroupMeans = dGroupRows * transpose(Pooling),
// and returns the result's address.
func (t *trainer) backwardPooling() uintptr {
	pooling := t.layers[1].Pooling
	dGroupRows := sourceArgs{
		matrix: t.dLayerSums[1].address,
		spans:  t.spansAt,
		result: resultArgs{tiles: t.tiled(&t.dGroupRows, &t.groups, pooling.Cols), cols: int64(pooling.Cols)},
	}
	dGroupMeans := t.reserve(&t.dGroupMeans, t.groups.rows*pooling.Rows)
	t.runChain(&t.groups, dGroupRows, stepArgs{
		terms:  [2]termArgs{t.backwardTerm(0, pooling)},
		result: resultArgs{rows: dGroupMeans, cols: int64(pooling.Rows)},
	})
	return dGroupMeans
}

// sumGradient launches the kernel that computes, for every layer,
//
//	dWeight  = transpose(in) * dOut
//	dBias    = the sum of the rows of dOut
//	dSkip    = transpose(x) * dOut
//	dPooling = transpose(groupMeans) * dGroupRows
func (t *trainer) sumGradient() {
	args := gradientArgs{size: int32(t.size)}
	patches := 0
	add := func(w nn.Tensor, input, dOut buffer, rows *division) *derivativeArgs {
		patches += divideUp(tilesOf(w.Rows), patchHeight) * divideUp(tilesOf(w.Cols), patchWidth)
		d := &args.derivatives[args.count]
		args.count++
		*d = derivativeArgs{
			input: input.address, dOut: dOut.address, strips: int32(len(rows.strips)),
			rows: int32(w.Rows), cols: int32(w.Cols), weights: int32(w.Offset), endPatch: int32(patches),
		}
		return d
	}
	input := t.tiledX
	for i, layer := range t.layers {
		d := add(layer.Weight, input, t.dLayer[i], &t.rows)
		d.dOutSums, d.bias = t.dLayerSums[i].address, int32(layer.Bias.Offset)
		if i < t.spec.Depth {
			input = t.hidden[i]
		} else {
			add(layer.Skip, t.tiledX, t.dLayer[i], &t.rows)
		}
	}
	t.gradientParts = max(1, min(
		busyBlocks/divideUp(patches, blockWarps),
		len(t.rows.strips)/minPartStrips,
		maxPartLayers*t.rows.rows*t.spec.Width/t.size,
	))
	if t.spec.Pooled {
		add(t.layers[1].Pooling, t.groupMeans, t.dGroupRows, &t.groups)
	}
	args.parts = t.reserve(&t.gradient, t.gradientParts*t.size)
	launch(t.stream, t.device.kernels.gradient, grid{x: divideUp(patches, blockWarps), y: t.gradientParts}, 0, &args)
}
