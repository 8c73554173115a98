package cuda

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

// checkRate is the learning rate of the step that [Device.Check] takes.
const checkRate = 0.01

// Check runs inference and a training step of a network here and on the CPU, which
// takes in every kernel, and reports if they differ.
//
// Now and then rounding switches a unit on for one device and off for the other,
// which changes the gradient. A faulty kernel fails on every batch, so a few are tried.
func (d *Device) Check(s nn.Spec) (err error) {
	const batches = 3
	for batch := range uint64(batches) {
		if err = d.checkBatch(s, batch); err == nil {
			break
		}
	}
	return err
}

func (d *Device) checkBatch(s nn.Spec, batch uint64) error {
	groups := []int{1, 7, 70}
	weights, in := nn.Sample(s, groups, seed.Rand(batch))
	got, err := runOnce(d, s, weights, in, groups)
	if err != nil {
		return err
	}
	want, err := runOnce(cpu.Fastest(), s, weights, in, groups)
	if err != nil {
		return err
	}
	// Adam's first step follows each gradient's sign, which rounding can flip near 0.
	// So the step is checked against the one that the GPU's own gradient should give.
	stepped := nn.NewState(slices.Clone(weights))
	stepped.Descend(got.gradient, checkRate)
	err = agree("outputs", got.out, want.out, 1e-3)
	for _, t := range s.Tensors() {
		err = cmp.Or(err, agree("gradients", t.Of(got.gradient), t.Of(want.gradient), 1e-3))
	}
	return cmp.Or(err, agree("weights after a step", got.state.Weights, stepped.Weights, 1e-4))
}

func agree(what string, got, want []float32, tolerance float64) error {
	if distance := nn.Distance(got, want); !(distance < tolerance) {
		return fmt.Errorf("its %s differ from the CPU's by %.2g, so it is not trusted", what, distance)
	}
	return nil
}

// An outcome is what a device makes of one batch.
type outcome struct {
	out, gradient []float32
	state         nn.State
}

func runOnce(d nn.Device, s nn.Spec, weights, in []float32, groups []int) (o outcome, err error) {
	nets, err := d.Networks(s, 1)
	if err != nil {
		return o, err
	}
	trainer, err := d.Trainer(s, 1)
	if err != nil {
		return o, err
	}
	o.out = make([]float32, len(in)/s.Inputs*s.Outputs)
	keepGradient := func(gradient []float32) error {
		o.gradient = slices.Clone(gradient)
		return nil
	}
	err = cmp.Or(
		nets[0].SetWeights(weights),
		nets[0].Forward(o.out, in, groups),
		trainer.Load(nn.NewState(weights)),
		trainer.Step(in, groups, nn.HalfSquare, checkRate, keepGradient),
		trainer.Save(&o.state),
	)
	return o, err
}
