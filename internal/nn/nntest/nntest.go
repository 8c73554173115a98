// Package nntest checks a device against the reference, which is the gorgonia device.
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

const learningRate = 0.01

// These are the largest values of [nn.Distance] that rounding explains.
const (
	outputTolerance   = 1e-4
	gradientTolerance = 1e-3
	weightTolerance   = 1e-5
)

// A Case is the shape of a network, and the number of rows in each group of a batch.
type Case struct {
	Spec   nn.Spec
	Groups []int
}

// Sample returns the random weights and inputs that [Run] uses for the case.
func (c Case) Sample() (weights, in []float32) {
	return nn.Sample(c.Spec, c.Groups, seed.Rand(1))
}

// Cases has networks up to 512 units wide, and sizes that are not multiples of any tile or chunk.
var Cases = []Case{
	{
		Spec:   nn.Spec{Inputs: 20, Width: 32, Depth: 2, Outputs: 4, Pooled: true},
		Groups: []int{1, 2, 3, 5, 7, 13, 200, 1},
	},
	{Spec: nn.Spec{Inputs: 3, Width: 5, Depth: 1, Outputs: 11, Pooled: true}, Groups: []int{4, 1}},
	{Spec: nn.Spec{Inputs: 17, Width: 61, Depth: 3, Outputs: 1}, Groups: []int{197}},
	{Spec: nn.Spec{Inputs: 33, Width: 128, Depth: 2, Outputs: 130}, Groups: []int{1}},
	{Spec: nn.Spec{Inputs: 16, Width: 256, Depth: 2, Outputs: 3, Pooled: true}, Groups: []int{9, 17}},
	{Spec: nn.Spec{Inputs: 20, Width: 512, Depth: 3, Outputs: 4, Pooled: true}, Groups: []int{11, 2}},
}

// Run returns a device's outputs for a case, its gradient of [nn.HalfSquare], and its state
// after one step of Adam. It checks that the device's network and trainer give the same
// outputs, and that the step is the one that [nn.State.Descend] takes.
func Run(t *testing.T, d nn.Device, c Case, threads int) (out, gradient []float32, after nn.State) {
	t.Helper()
	weights, in := c.Sample()

	nets, err := d.Networks(c.Spec, 1)
	fixture.Check(t, err)
	out = make([]float32, len(in)/c.Spec.Inputs*c.Spec.Outputs)
	fixture.Check(t, nets[0].SetWeights(weights))
	fixture.Check(t, nets[0].Forward(out, in, c.Groups))

	trainer, err := d.Trainer(c.Spec, threads)
	fixture.Check(t, err)
	trainerOut := make([]float32, len(out))
	fixture.Check(t, trainer.Load(nn.NewState(weights)))
	fixture.Check(t, trainer.Forward(trainerOut, in, c.Groups))
	checkClose(t, "the trainer's outputs", trainerOut, out, outputTolerance)

	keepGradient := func(g []float32) error {
		gradient = slices.Clone(g)
		return nil
	}
	fixture.Check(t, trainer.Step(in, c.Groups, nn.HalfSquare, learningRate, keepGradient))
	fixture.Check(t, trainer.Save(&after))
	want := nn.NewState(weights)
	want.Descend(gradient, learningRate)
	checkClose(t, "the weights after Adam", after.Weights, want.Weights, weightTolerance)

	return out, gradient, after
}

// Test checks that a device's outputs and gradients agree with those of the reference on all [Cases].
func Test(t *testing.T, d nn.Device) {
	const threads = 2
	for _, c := range Cases {
		t.Run(fmt.Sprintf("%s/%v", d.Name(), c.Spec), func(t *testing.T) {
			wantOut, wantGradient, _ := Run(t, graph.Device{}, c, 1)
			out, gradient, _ := Run(t, d, c, threads)
			checkClose(t, "outputs", out, wantOut, outputTolerance)
			for _, tensor := range c.Spec.Tensors() {
				what := "gradient of " + tensor.Name
				checkClose(t, what, tensor.Of(gradient), tensor.Of(wantGradient), gradientTolerance)
			}
		})
	}
}

func checkClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if distance := nn.Distance(got, want); math.IsNaN(distance) || distance > tolerance {
		t.Errorf("%s: relative error %g, want at most %g", what, distance, tolerance)
	}
}
