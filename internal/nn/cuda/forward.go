package cuda

import (
	"cmp"

	"github.com/allot-sched/allot/nn"
)

// A pass holds the memory for running batches through networks of one shape, on a stream of its own.
type pass struct {
	*stream
	*layout
	batch

	// The hidden layers' outputs are matrices in tiles. Inference with a fused network keeps them in shared memory.
	hidden [nn.MaxDepth]buffer

	// Training also needs the inputs, and each group's mean of the first hidden layer, in tiles.
	tiledX, groupMeans buffer

	stripSums buffer // A row is one strip's part of its group's mean.
	groupRows buffer // A row is what mean pooling adds to each row of one group.

	// Each launch reuses this memory for its arguments.
	steps [maxLayers]stepArgs
	chain chainArgs
}

func (d *Device) newPass(l *layout) *pass {
	return &pass{stream: d.newStream(), layout: l}
}

// infer computes the outputs of requests as one batch.
func (p *pass) infer(requests ...*request) error {
	return p.do(func() {
		p.send(requests)
		p.forward(false)
		p.receive(requests)
	})
}

// forward launches the kernels that compute p.out. With keep, they also store what the backward pass needs.
func (p *pass) forward(keep bool) {
	s := p.spec
	x := sourceArgs{matrix: p.x, result: resultArgs{cols: int64(s.Inputs)}}
	steps := p.layerSteps(keep || !p.fused())
	if s.Pooled {
		first := steps[0]
		first.result.stripSums = p.reserve(&p.stripSums, len(p.rows.strips)*s.Width)
		steps[1].groupRows = p.reserve(&p.groupRows, p.groups.rows*p.layers[1].Pooling.Cols)
		if p.fused() {
			first.result.tiles = 0 // To compute the first layer again is quicker than to read it from memory.
		} else {
			steps = steps[1:]
		}
		p.runChain(&p.rows, x, first)
		p.pool(keep)
	}
	if keep {
		x.result.tiles = p.tiled(&p.tiledX, &p.rows, s.Inputs)
	}
	p.runChain(&p.rows, x, steps...)
}

// layerSteps returns a step for each layer, without mean pooling. With keep, the steps store the hidden layers.
func (p *pass) layerSteps(keep bool) []stepArgs {
	steps := p.steps[:len(p.layers)]
	var input uintptr
	for i, layer := range p.layers {
		step := stepArgs{
			terms:  [2]termArgs{p.forwardTerm(input, layer.Weight), p.forwardTerm(0, layer.Skip)},
			result: resultArgs{cols: int64(layer.Weight.Cols)},
			bias:   int32(p.flatStart() + layer.Bias.Offset),
		}
		if i == p.spec.Depth {
			step.result.rows = p.out.address
		} else {
			step.relu = 1
			if keep {
				step.result.tiles = p.tiled(&p.hidden[i], &p.rows, p.spec.Width)
			}
		}
		steps[i] = step
		input = cmp.Or(step.result.tiles, onlyInSharedMemory)
	}
	return steps
}

// onlyInSharedMemory stands for the address of an input that has none, since it comes from the step before.
const onlyInSharedMemory = 1

// pool launches the kernel for groupRows = groupMeans * Pooling.
func (p *pass) pool(keep bool) {
	pooling := p.layers[1].Pooling
	means := sourceArgs{matrix: p.stripSums.address, spans: p.spansAt, result: resultArgs{cols: int64(pooling.Rows)}}
	if keep {
		means.result.tiles = p.tiled(&p.groupMeans, &p.groups, pooling.Rows)
	}
	p.runChain(&p.groups, means, stepArgs{
		terms:  [2]termArgs{p.forwardTerm(0, pooling)},
		result: resultArgs{rows: p.groupRows.address, cols: int64(pooling.Cols)},
	})
}
