package cuda

import (
	"cmp"

	"github.com/allot-sched/allot/nn"
)

// A trainer keeps the weights, the state of Adam and the gradient on the GPU. Only the
// inputs, the outputs and the outputs' derivatives are copied in a step, and the gradient
// too if other processes share it. A name dX means the derivative of the loss with respect to X.
type trainer struct {
	*pass

	// These fields are the GPU's copy of an [nn.State].
	weights    buffer
	mean       buffer
	variance   buffer
	stepsTaken int

	// gradient holds gradientParts partial sums of the gradient, one after the other.
	gradient      buffer
	gradientParts int
	hostGradient  []float32

	dOut       mirror            // This holds the derivatives for the network's outputs.
	dLayer     [maxLayers]buffer // These hold the derivatives for each layer's outputs, in tiles.
	dLayerSums [maxLayers]buffer // These hold the sum of each strip of those.

	// These buffers carry derivatives back through mean pooling.
	dGroupRows  buffer
	dGroupMeans buffer
}

// Trainer implements [nn.Device]. The trainer uses no CPU thread but the caller's.
func (d *Device) Trainer(s nn.Spec, _ int) (nn.Trainer, error) {
	if err := s.RequireBuiltin(nn.CUDA); err != nil {
		return nil, err
	}
	t := &trainer{pass: d.newPass(newLayout(s, true)), hostGradient: make([]float32, s.Size())}
	return t, t.err
}

// flatWeights returns the address of the flat weights.
func (t *trainer) flatWeights() uintptr { return t.weights.at(t.flatStart()) }

func (t *trainer) Load(s *nn.State) error {
	t.stepsTaken = s.Steps
	return t.do(func() {
		t.setWeights(&t.weights, t.layout, s.Weights)
		t.upload(t.reserve(&t.mean, t.size), s.Mean)
		t.upload(t.reserve(&t.variance, t.size), s.Variance)
	})
}

func (t *trainer) Save(s *nn.State) error {
	*s = *nn.NewState(make([]float32, t.size))
	s.Steps = t.stepsTaken
	return t.do(func() {
		t.download(s.Weights, t.flatWeights())
		t.download(s.Mean, t.mean.address)
		t.download(s.Variance, t.variance.address)
	})
}

func (t *trainer) Forward(out, in []float32, groups []int) error {
	return t.infer(&request{weights: t.weights.address, out: out, in: in, groups: groups})
}

// Step returns while the GPU is still going backward, so the caller can prepare the next batch meanwhile.
func (t *trainer) Step(in []float32, groups []int, loss nn.Loss, rate float32, share func([]float32) error) error {
	var shareErr error
	err := t.do(func() {
		t.computeGradient(in, groups, loss)
		if share != nil {
			shareErr = t.shareGradient(share)
		}
		t.stepsTaken++
		t.descend(nn.Unbiased(rate, t.stepsTaken))
	})
	return cmp.Or(err, shareErr)
}

// computeGradient runs a batch forward, computes the loss on the host, and runs the batch backward.
func (t *trainer) computeGradient(in []float32, groups []int, loss nn.Loss) {
	t.send([]*request{{weights: t.weights.address, in: in, groups: groups}})
	t.forward(true)
	t.resize(&t.dOut, len(t.out.host))
	t.download(t.out.host, t.out.address)
	if t.err != nil {
		return
	}
	loss(0, t.out.host, t.dOut.host)
	t.push(&t.dOut, 0, len(t.dOut.host))
	t.backward()
}

// shareGradient passes the whole gradient to share on the host, and copies the result back as its only part.
func (t *trainer) shareGradient(share func([]float32) error) error {
	t.adam(0) // At a rate of 0, the kernel only adds up the parts.
	t.download(t.hostGradient, t.gradient.address)
	if t.err != nil {
		return nil
	}
	err := share(t.hostGradient)
	t.upload(t.gradient.address, t.hostGradient)
	t.gradientParts = 1
	return err
}

// descend launches the kernels that take a step against the gradient.
func (t *trainer) descend(rate float32) {
	t.adam(rate)
	t.packWeights(t.weights, t.layout)
}

func (t *trainer) adam(rate float32) {
	launch(t.stream, t.device.kernels.adam, grid{x: divideUp(t.size, blockThreads), y: 1}, 0, &adamArgs{
		weights:  t.flatWeights(),
		mean:     t.mean.address,
		variance: t.variance.address,
		gradient: t.gradient.address,
		size:     int32(t.size),
		parts:    int32(t.gradientParts),
		rate:     rate,
		beta1:    nn.Beta1,
		beta2:    nn.Beta2,
		epsilon:  nn.Epsilon,
	})
}

// ReplayForward repeats the forward pass of the last step, without copying any data. It is for timing.
func (t *trainer) ReplayForward(times int) error {
	return t.replay(times, func() { t.forward(false) })
}

// ReplayStep repeats all kernels of the last step, without copying any data. It is for timing.
func (t *trainer) ReplayStep(times int) error {
	const negligibleRate = 1e-9
	return t.replay(times, func() {
		t.forward(true)
		t.backward()
		t.descend(negligibleRate)
	})
}

func (t *trainer) replay(times int, launches func()) error {
	return t.do(func() {
		for range times {
			launches()
		}
		t.wait()
	})
}
