package graph_test

import (
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	c := nntest.Case{Spec: nn.Spec{Inputs: 3, Width: 6, Depth: 3, Outputs: 2, Pooled: true}, Groups: []int{3, 2}}
	out, gradient, _ := nntest.Run(t, graph.Device{}, c, 1)
	weights, in := nn.Sample(c.Spec, c.Groups, seed.Rand(1))
	nets, _ := graph.Device{}.Networks(c.Spec, 1)
	lossAt := func(i int, x float32) (loss float64) {
		defer func(old float32) { weights[i] = old }(weights[i])
		weights[i] = x
		if nets[0].SetWeights(weights) != nil || nets[0].Forward(out, in, c.Groups) != nil {
			t.Fatal("the forward pass failed")
		}
		for _, y := range out {
			loss += float64(y) * float64(y) / 2
		}
		return loss
	}
	const h = 1e-3
	for i, w := range weights {
		want := (lossAt(i, w+h) - lossAt(i, w-h)) / (2 * h)
		if got := float64(gradient[i]); math.Abs(got-want) > 1e-5+0.01*math.Abs(want) {
			t.Errorf("weight %d: gradient %g, finite difference %g", i, got, want)
		}
	}
}
