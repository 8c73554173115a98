package cpu

import (
	"slices"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/nn"
)

// A batch is cut into at most this many shards, each with its own gradient.
// They are summed in order, so that the number of threads changes no bit.
const maxShards = 8

// Trainer implements [nn.Device].
func (d Device) Trainer(s nn.Spec, threads int) (nn.Trainer, error) {
	if s.Custom() != nil {
		return nil, fault.InSetting("network", "%s has no gradient; use a learner that needs none", s.Architecture)
	}
	size := paddedSize(s)
	t := &trainable{network: d.newNetwork(s), shardData: flat(aligned(maxShards*size), size), transposed: make([]layer, s.Depth+1)}
	for range min(threads, maxShards) {
		t.workers = append(t.workers, &worker{network: network{spec: s, weights: t.weights, kernel: d.kernel}})
	}
	for i := range maxShards {
		t.shards = append(t.shards, newParams(s, t.shardData.From(i).Data))
	}
	for i, l := range s.Layers()[1:] {
		t.transposed[i+1] = layer{weight: newMatrix(l.Weight.Cols, l.Weight.Rows), pool: newMatrix(l.Pool.Cols, l.Pool.Rows)}
	}
	return nn.NewTrainer(t), nil
}

type trainable struct {
	*network
	transposed []layer
	workers    []*worker
	shards     []*params
	shardData  gemm.Matrix // a row for each shard
	chunks     []nn.Chunk
}

func transpose(dst gemm.Matrix, t nn.Tensor, weights []float32) {
	const block = 16 // rows, so that each line of dst is filled at once
	src := t.Of(weights)
	for first := 0; first < t.Rows; first += block {
		for col := range t.Cols {
			to := dst.Data[col*dst.Stride+first:][:min(block, t.Rows-first)]
			for r := range to {
				to[r] = src[(first+r)*t.Cols+col]
			}
		}
	}
}

func (t *trainable) Backward(gradient, in []float32, groups []int, loss nn.Loss) error {
	s, size := t.spec, t.shardData.Stride
	t.chunks = slices.AppendSeq(t.chunks[:0], s.Chunks(len(in)/s.Inputs, groups, chunkRows))
	shards := min(len(t.chunks), maxShards)
	err := parallel.For(len(t.workers), shards, func(thread, shard int) error {
		clear(t.shardData.From(shard).Data[:size])
		for _, c := range t.chunks[shard*len(t.chunks)/shards : (shard+1)*len(t.chunks)/shards] {
			t.workers[thread].backward(t.shards[shard], t.transposed, flat(in, s.Inputs).From(c.First), c, loss)
		}
		return nil
	})
	if shards > 1 {
		t.sum(t.shardData, t.shardData, t.shardData.From(1), shards-1, size, 1)
	}
	t.shards[0].get(gradient)
	return err
}

func (t *trainable) SetWeights(weights []float32) error {
	for i, l := range t.weights.spec[1:] {
		transpose(t.transposed[i+1].weight, l.Weight, weights)
		transpose(t.transposed[i+1].pool, l.Pool, weights)
	}
	return t.network.SetWeights(weights)
}
