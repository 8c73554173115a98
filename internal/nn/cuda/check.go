package cuda

import (
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

const (
	checkBatches = 20   // A check tries at most this many batches.
	checkRate    = 0.01 // A check takes its step at this learning rate.
)

// These are the largest values of [nn.Distance] that rounding explains.
const (
	outputTolerance   = 1e-4
	gradientTolerance = 1e-3
	weightTolerance   = 1e-4
)

// Check implements [nn.Checker]. It runs inference and a training step, which between
// them use every kernel, on the GPU and on the CPU, and returns an error if they differ.
//
// Rounding can leave a ReLU's input just above 0 on one device and not on the other, which
// changes the gradient. In the largest networks that happens in about one batch in two. A
// faulty kernel fails on every batch, so Check succeeds if any one of several batches agrees.
func (d *Device) Check(s nn.Spec) error {
	return d.checkGroups(s, []int{1, 3, tileSide + 2})
}

// checkGroups is like Check, for batches with the given groups.
func (d *Device) checkGroups(s nn.Spec, groups []int) error {
	// The GPU frees a runner's memory only when the device closes, so one runner serves all the batches.
	onGPU, err := newRunner(d, s)
	if err != nil {
		return err
	}
	onCPU, err := newRunner(cpu.Fastest(), s)
	if err != nil {
		return err
	}
	for batch := range uint64(checkBatches) {
		err = checkBatch(onGPU, onCPU, groups, batch)
		if err == nil {
			return nil
		}
	}
	return err
}

// checkBatch compares the GPU with the CPU on the random batch with the given number.
func checkBatch(onGPU, onCPU *runner, groups []int, batch uint64) error {
	s := onGPU.spec
	weights, in := nn.Sample(s, groups, seed.Rand(batch))
	got, err := onGPU.run(weights, in, groups)
	if err != nil {
		return err
	}
	want, err := onCPU.run(weights, in, groups)
	if err != nil {
		return err
	}

	if err := checkClose("outputs", got.out, want.out, outputTolerance); err != nil {
		return err
	}
	for _, t := range s.Tensors() {
		if err := checkClose("gradients", t.Of(got.gradient), t.Of(want.gradient), gradientTolerance); err != nil {
			return err
		}
	}

	// Adam's first step follows the sign of each element of the gradient, which rounding
	// can flip near 0. So the CPU takes its step from the GPU's gradient, not from its own.
	stepped := nn.NewState(slices.Clone(weights))
	stepped.Descend(got.gradient, checkRate)
	return checkClose("weights after a step", got.state.Weights, stepped.Weights, weightTolerance)
}

func checkClose(what string, got, want []float32, tolerance float64) error {
	if distance := nn.Distance(got, want); math.IsNaN(distance) || distance >= tolerance {
		return fmt.Errorf("its %s differ from the CPU's by %.2g, so it is not trusted", what, distance)
	}
	return nil
}

// A batchResult is what a device computes from one batch.
type batchResult struct {
	out      []float32
	gradient []float32
	state    nn.State // This state follows one step of Adam.
}

// A runner runs batches on one device.
type runner struct {
	spec    nn.Spec
	network nn.Network
	trainer nn.Trainer
}

func newRunner(d nn.Device, s nn.Spec) (*runner, error) {
	nets, err := d.Networks(s, 1)
	if err != nil {
		return nil, err
	}
	trainer, err := d.Trainer(s, 1)
	if err != nil {
		return nil, err
	}
	return &runner{spec: s, network: nets[0], trainer: trainer}, nil
}

// run runs inference and one training step, both from the weights that are passed.
func (r *runner) run(weights, in []float32, groups []int) (*batchResult, error) {
	result := &batchResult{out: make([]float32, len(in)/r.spec.Inputs*r.spec.Outputs)}
	if err := r.network.SetWeights(weights); err != nil {
		return nil, err
	}
	if err := r.network.Forward(result.out, in, groups); err != nil {
		return nil, err
	}

	if err := r.trainer.Load(nn.NewState(weights)); err != nil {
		return nil, err
	}
	keepGradient := func(gradient []float32) error {
		result.gradient = slices.Clone(gradient)
		return nil
	}
	if err := r.trainer.Step(in, groups, nn.HalfSquare, checkRate, keepGradient); err != nil {
		return nil, err
	}
	if err := r.trainer.Save(&result.state); err != nil {
		return nil, err
	}
	return result, nil
}
