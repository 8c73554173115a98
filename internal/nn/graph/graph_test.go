package graph_test

import (
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/nn"
)

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	c := nntest.Case{
		Spec:   nn.Spec{Inputs: 3, Width: 6, Depth: 3, Outputs: 2, Pooled: true},
		Groups: []int{3, 2},
	}
	out, gradient, _ := nntest.Run(t, graph.Device{}, c, 1)
	weights, in := c.Sample()
	net := fixture.Must(graph.Device{}.Networks(c.Spec, 1))[0]

	// lossWith returns half the sum of the squared outputs when weight i has another value.
	lossWith := func(i int, value float32) float64 {
		changed := slices.Clone(weights)
		changed[i] = value
		fixture.Check(t, net.SetWeights(changed))
		fixture.Check(t, net.Forward(out, in, c.Groups))
		loss := 0.0
		for _, y := range out {
			loss += float64(y) * float64(y) / 2
		}
		return loss
	}

	const step = 1e-3
	for i, w := range weights {
		got := float64(gradient[i])
		want := (lossWith(i, w+step) - lossWith(i, w-step)) / (2 * step)
		if math.Abs(got-want) > 1e-5+0.01*math.Abs(want) {
			t.Errorf("weight %d: gradient %g, finite difference %g", i, got, want)
		}
	}
}
