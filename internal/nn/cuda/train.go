package cuda

import (
	"cmp"

	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// A trainer keeps the weights, the state of Adam and the gradient on the GPU. Only the
// inputs, the outputs and the outputs' derivatives are copied in a step, and the gradient
// too if other processes share it. A name dX means the derivative of the loss with respect to X.
type trainer struct {
	forwardPass
	size  int // The network has this many weights.
	steps int

	// These buffers are the GPU's copy of an [nn.State].
	weights  buffer
	mean     buffer
	variance buffer

	// gradient holds gradientParts partial sums of the gradient, one after the other.
	gradient      buffer
	gradientParts int

	// The forward kernel stores these values for the backward pass.
	activations buffer
	groupMeans  buffer

	dOut    buffer    // This buffer holds the derivatives for the network's outputs.
	dHidden [2]buffer // The hidden layers take turns to use these buffers.
	one     buffer    // This buffer holds the number 1, which is the input that a bias multiplies.

	// These buffers carry derivatives back through mean pooling. All but the last have a row for each group.
	dOutSums     buffer // A row is the sum of the layer's dOut over the group.
	dOutMeans    buffer // A row is the mean of the layer's dOut over the group.
	dGroupInputs buffer // A row is the part of dIn that reaches each of the group's rows through the mean.
	rowGroup     buffer // This buffer holds the index of each row's group.

	hostOut      []float32
	hostDOut     []float32
	hostGradient []float32
}

// Trainer implements [nn.Device]. The trainer uses no CPU thread but the device's own.
func (d *Device) Trainer(s nn.Spec, _ int) (nn.Trainer, error) {
	if err := s.RequireBuiltin(nn.CUDA); err != nil {
		return nil, err
	}
	size := s.Size()
	t := &trainer{forwardPass: d.newForwardPass(s), size: size, hostGradient: make([]float32, size)}
	err := d.do(func() {
		upload(&d.driver, &t.one, []float32{1})
	})
	return t, err
}

func (t *trainer) Load(s *nn.State) error {
	t.steps = s.Steps
	return t.do(func() {
		upload(&t.driver, &t.weights, s.Weights)
		upload(&t.driver, &t.mean, s.Mean)
		upload(&t.driver, &t.variance, s.Variance)
	})
}

func (t *trainer) Save(s *nn.State) error {
	*s = *nn.NewState(make([]float32, t.size))
	s.Steps = t.steps
	return t.do(func() {
		t.download(s.Weights, t.weights)
		t.download(s.Mean, t.mean)
		t.download(s.Variance, t.variance)
	})
}

func (t *trainer) Forward(out, in []float32, groups []int) error {
	return t.do(func() {
		t.infer(&request{weights: t.weights.address, out: out, in: in, groups: groups})
	})
}

func (t *trainer) Step(in []float32, groups []int, loss nn.Loss, rate float32, share func([]float32) error) error {
	var shareErr error
	err := t.do(func() {
		t.computeGradient(in, groups, loss)
		if t.err != nil {
			return
		}
		parts := t.gradientParts
		if share != nil {
			shareErr = t.shareGradient(share)
			parts = 1
		}
		t.steps++
		t.adam(parts, nn.Unbiased(rate, t.steps))
	})
	return cmp.Or(err, shareErr)
}

// computeGradient runs a batch forward, computes the loss on the host, and runs the batch backward.
func (t *trainer) computeGradient(in []float32, groups []int, loss nn.Loss) {
	rows := len(in) / t.spec.Inputs
	t.hostOut = scratch.Grow(t.hostOut, rows*t.spec.Outputs)
	t.hostDOut = scratch.Grow(t.hostDOut, rows*t.spec.Outputs)

	r := &request{weights: t.weights.address, out: t.hostOut, in: in, groups: groups}
	t.send(r)
	t.reserveBackward()
	t.runKeeping(t.activations, t.groupMeans)
	t.receive(r)
	if t.err != nil {
		return
	}

	loss(0, t.hostOut, t.hostDOut)
	upload(&t.driver, &t.dOut, t.hostDOut)
	t.backward()
}

// shareGradient passes the whole gradient to share on the host, and copies the result
// back to the GPU as the first partial sum.
func (t *trainer) shareGradient(share func([]float32) error) error {
	t.adam(t.gradientParts, 0) // At a rate of 0, the kernel only adds up the partial sums.
	t.download(t.hostGradient, t.gradient)
	err := share(t.hostGradient)
	upload(&t.driver, &t.gradient, t.hostGradient)
	return err
}

// adam launches the kernel that adds up the given number of partial sums of the gradient and takes a step.
func (t *trainer) adam(parts int, rate float32) {
	launch(&t.driver, t.kernels.adam, linearGrid(divideUp(t.size, blockThreads)), 0, &adamArgs{
		weights:  t.weights.address,
		mean:     t.mean.address,
		variance: t.variance.address,
		gradient: t.gradient.address,
		size:     int32(t.size),
		parts:    int32(parts),
		rate:     rate,
		beta1:    nn.Beta1,
		beta2:    nn.Beta2,
		epsilon:  nn.Epsilon,
	})
}

// ReplayForward repeats the forward pass of the last step, without copying any data. It is for timing.
func (t *trainer) ReplayForward() error {
	return t.do(func() {
		t.run()
		t.call("cuCtxSynchronize")
	})
}

// ReplayStep repeats all kernels of the last step, without copying any data. It is for timing.
func (t *trainer) ReplayStep() error {
	const negligibleRate = 1e-9
	return t.do(func() {
		t.runKeeping(t.activations, t.groupMeans)
		t.backward()
		t.adam(t.gradientParts, negligibleRate)
		t.call("cuCtxSynchronize")
	})
}
