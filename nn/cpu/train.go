package cpu

import (
	"slices"

	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/nn"
)

// maxShards is the largest number of shards that a batch is cut into. A shard is a run
// of chunks with a gradient of its own. The shards do not depend on the number of threads,
// and their gradients are summed in order, so the number of threads changes no bit of the result.
const maxShards = 8

// A trainable is an [nn.Differentiable] that computes a gradient on several threads.
type trainable struct {
	*network

	// transposed has an element for each layer. The first is unused, since training
	// needs no derivative with respect to the network's inputs.
	transposed []transposedLayer

	passes []*backwardPass // Each thread has a pass of its own.
	chunks []nn.Chunk      // Backward reuses this memory for the chunks of each batch.

	// shardGradients[i] is stored in row i of shardMemory, so that one product can sum the gradients.
	shardGradients []*params
	shardMemory    gemm.Matrix
}

func (d Device) newTrainable(s nn.Spec, threads int) *trainable {
	size := paddedSize(s)
	t := &trainable{
		network:     d.newNetwork(s),
		transposed:  make([]transposedLayer, s.Depth+1),
		shardMemory: asMatrix(alignedFloats(maxShards*size), size),
	}
	for i := 1; i <= s.Depth; i++ {
		shape := t.weights.layers[i].shape
		t.transposed[i] = transposedLayer{
			weight:  newMatrix(shape.Weight.Cols, shape.Weight.Rows),
			pooling: newMatrix(shape.Pooling.Cols, shape.Pooling.Rows),
		}
	}
	for range min(threads, maxShards) {
		t.passes = append(t.passes, &backwardPass{
			network:    network{spec: s, weights: t.weights, kernel: d.kernel},
			transposed: t.transposed,
		})
	}
	for shard := range maxShards {
		t.shardGradients = append(t.shardGradients, newParams(s, t.shardMemory.From(shard).Data))
	}
	return t
}

func (t *trainable) SetWeights(weights []float32) error {
	for i := 1; i <= t.spec.Depth; i++ {
		shape := &t.weights.layers[i].shape
		transpose(t.transposed[i].weight, shape.Weight.Of(weights), shape.Weight.Rows, shape.Weight.Cols)
		transpose(t.transposed[i].pooling, shape.Pooling.Of(weights), shape.Pooling.Rows, shape.Pooling.Cols)
	}
	return t.network.SetWeights(weights)
}

func (t *trainable) Backward(gradient, in []float32, groups []int, loss nn.Loss) error {
	s := t.spec
	inputs := asMatrix(in, s.Inputs)
	t.chunks = slices.AppendSeq(t.chunks[:0], s.Chunks(len(in)/s.Inputs, groups, chunkRows))
	shards := min(len(t.chunks), maxShards)
	size := t.shardMemory.Stride

	err := parallel.For(len(t.passes), shards, func(thread, shard int) error {
		clear(t.shardMemory.From(shard).Data[:size])
		start := shard * len(t.chunks) / shards
		end := (shard + 1) * len(t.chunks) / shards
		for _, chunk := range t.chunks[start:end] {
			t.passes[thread].addGradient(t.shardGradients[shard], inputs.From(chunk.First), chunk, loss)
		}
		return nil
	})

	// The first shard's gradient receives the sum of all.
	if shards > 1 {
		t.sumRows(t.shardMemory, t.shardMemory, t.shardMemory.From(1), shards-1, size, 1)
	}
	t.shardGradients[0].copyTo(gradient)
	return err
}
