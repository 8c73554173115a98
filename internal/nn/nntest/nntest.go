// Package nntest checks a back end against the gorgonia reference.
package nntest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

// A Case is a network and a batch.
type Case struct {
	Spec   nn.Spec
	Groups []int
}

// Cases have ragged sizes, and widths up to 512.
var Cases = []Case{
	{nn.Spec{Inputs: 20, Width: 32, Depth: 2, Outputs: 4, Pooled: true}, []int{1, 2, 3, 5, 7, 13, 200, 1}},
	{nn.Spec{Inputs: 3, Width: 5, Depth: 1, Outputs: 11, Pooled: true}, []int{4, 1}},
	{nn.Spec{Inputs: 17, Width: 61, Depth: 3, Outputs: 1}, []int{197}},
	{nn.Spec{Inputs: 33, Width: 128, Depth: 2, Outputs: 130}, []int{1}},
	{nn.Spec{Inputs: 16, Width: 256, Depth: 2, Outputs: 3, Pooled: true}, []int{9, 17}},
	{nn.Spec{Inputs: 20, Width: 512, Depth: 3, Outputs: 4, Pooled: true}, []int{11, 2}},
}

// Run returns a device's outputs, gradient and state after one step of Adam.
func Run(t *testing.T, d nn.Device, c Case, threads int) (out, gradient []float32, after nn.State) {
	t.Helper()
	weights, in := nn.Sample(c.Spec, c.Groups, seed.Rand(1))
	out = make([]float32, len(in)/c.Spec.Inputs*c.Spec.Outputs)
	nets, err := d.Networks(c.Spec, 1)
	fixture.Check(t, err)
	fixture.Check(t, nets[0].SetWeights(weights))
	fixture.Check(t, nets[0].Forward(out, in, c.Groups))

	trainer, err := d.Trainer(c.Spec, threads)
	fixture.Check(t, err)
	fixture.Check(t, trainer.Load(nn.NewState(weights)))
	again := make([]float32, len(out))
	fixture.Check(t, trainer.Forward(again, in, c.Groups))
	agree(t, "the trainer's outputs", again, out, 1e-4)
	fixture.Check(t, trainer.Step(in, c.Groups, nn.HalfSquare, 0.01, func(g []float32) error {
		gradient = slices.Clone(g)
		return nil
	}))
	fixture.Check(t, trainer.Save(&after))
	want := nn.NewState(weights)
	want.Descend(gradient, 0.01)
	agree(t, "the weights after Adam", after.Weights, want.Weights, 1e-5)
	return out, gradient, after
}

// Test checks that a device agrees with the reference in outputs and gradients.
func Test(t *testing.T, d nn.Device) {
	for _, c := range Cases {
		t.Run(fmt.Sprintf("%s/%v", d.Name(), c.Spec), func(t *testing.T) {
			wantOut, wantGradient, _ := Run(t, graph.Device{}, c, 1)
			out, gradient, _ := Run(t, d, c, 2)
			agree(t, "outputs", out, wantOut, 1e-4)
			for _, tensor := range c.Spec.Tensors() {
				agree(t, "gradient of "+tensor.Name, tensor.Of(gradient), tensor.Of(wantGradient), 1e-3)
			}
		})
	}
}

func agree(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if d := nn.Distance(got, want); math.IsNaN(d) || d > tolerance {
		t.Errorf("%s: relative error %g, want at most %g", what, d, tolerance)
	}
}
