package cuda

import (
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// These are the structs Product, GroupSum and Adam of kernels.cu.
type productArgs struct {
	c, a, b, add, rowGroup, gate                  uintptr
	m, n, k, aRow, aStep, bStep, bCol, partStride int32
}

type groupSumArgs struct {
	groups, d, sums, means, rowGroup uintptr
	cols                             int64
}

type adamArgs struct {
	weights, mean, variance, gradient uintptr
	size, parts                       int32
	rate, beta1, beta2, epsilon       float32
}

// A trainer keeps weights, moments and gradients on the device. Only inputs,
// outputs and their derivatives cross over.
type trainer struct {
	pass
	steps, parts                      int
	weights, mean, variance, gradient buffer
	h, means, dOut, one, rowGroup     buffer
	d                                 [2]buffer
	groupSums, groupMeans, dMeans     buffer
	hostOut, hostDOut, hostGradient   []float32
}

// Trainer implements [nn.Device].
func (d *Device) Trainer(s nn.Spec, _ int) (nn.Trainer, error) {
	t := &trainer{pass: d.newPass(s), hostGradient: make([]float32, s.Size())}
	return t, d.do(func() { upload(&d.driver, &t.one, []float32{1}) })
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
	*s = *nn.NewState(make([]float32, len(t.hostGradient)))
	s.Steps = t.steps
	return t.do(func() {
		t.download(s.Weights, t.weights)
		t.download(s.Mean, t.mean)
		t.download(s.Variance, t.variance)
	})
}

func (t *trainer) Forward(out, in []float32, groups []int) error {
	return t.do(func() {
		r := &request{t.weights.address, out, in, groups}
		t.send(r)
		t.run(buffer{}, buffer{})
		t.receive(r)
	})
}

func (t *trainer) Step(in []float32, groups []int, loss nn.Loss, rate float32, share func([]float32) error) (shareErr error) {
	s := t.spec
	rows := len(in) / s.Inputs
	t.hostOut, t.hostDOut = scratch.Grow(t.hostOut, rows*s.Outputs), scratch.Grow(t.hostDOut, rows*s.Outputs)
	err := t.do(func() {
		r := &request{t.weights.address, t.hostOut, in, groups}
		t.send(r)
		t.reserveFor(rows, len(t.list))
		t.run(t.h, t.means)
		if t.receive(r); t.err != nil {
			return
		}
		loss(0, t.hostOut, t.hostDOut)
		upload(&t.driver, &t.dOut, t.hostDOut)
		t.backward()
		parts := t.parts
		if share != nil {
			t.adam(parts, 0)
			t.download(t.hostGradient, t.gradient)
			shareErr, parts = share(t.hostGradient), 1
			upload(&t.driver, &t.gradient, t.hostGradient)
		}
		t.steps++
		t.adam(parts, nn.Unbiased(rate, t.steps))
	})
	if err != nil {
		return err
	}
	return shareErr
}

// Replay repeats the kernels of the last step, or only of its forward pass, with
// no transfer. It is for timing.
func (t *trainer) Replay(whole bool) error {
	return t.do(func() {
		if whole {
			t.run(t.h, t.means)
			t.backward()
			t.adam(t.parts, 1e-9)
		} else {
			t.run(buffer{}, buffer{})
		}
		t.call("cuCtxSynchronize")
	})
}

func (t *trainer) reserveFor(rows, groups int) {
	s := t.spec
	// The sums over rows are cut into parts, so that a small matrix still fills the GPU.
	t.parts = min((rows+255)/256, 128)
	t.reserve(&t.gradient, t.parts*len(t.hostGradient))
	t.reserve(&t.h, s.Depth*rows*s.Width)
	t.reserve(&t.d[0], rows*s.Width)
	t.reserve(&t.d[1], rows*s.Width)
	t.reserve(&t.rowGroup, rows)
	for _, b := range []*buffer{&t.means, &t.groupSums, &t.groupMeans, &t.dMeans} {
		t.reserve(b, groups*max(s.Width, s.Outputs))
	}
}

func (t *trainer) backward() {
	s, rows, groups, d := t.spec, int(t.args.rows), len(t.list), t.dOut.address
	for i, layers := s.Depth, s.Layers(); i >= 0; i-- {
		l, in := layers[i], t.x.address
		if i > 0 {
			in = t.h.at((i - 1) * rows * s.Width)
		}
		t.outer(l.Weight, in, l.Weight.Rows, d, rows)
		t.outer(l.Bias, t.one.address, 0, d, rows)
		if l.Skip.Rows > 0 {
			t.outer(l.Skip, t.x.address, s.Inputs, d, rows)
		}
		if i == 0 {
			return
		}
		next := t.through(l.Weight, t.d[i%2], d, rows)
		if next.gate = in; l.Pool.Rows > 0 {
			launch(&t.driver, t.kernels.groupSum, [3]int{groups, 1, 1}, 0,
				&groupSumArgs{t.groups.address, d, t.groupSums.address, t.groupMeans.address, t.rowGroup.address, int64(l.Pool.Cols)})
			t.outer(l.Pool, t.means.address, s.Width, t.groupSums.address, groups)
			t.product(t.through(l.Pool, t.dMeans, t.groupMeans.address, groups), 1)
			next.add, next.rowGroup = t.dMeans.address, t.rowGroup.address
		}
		t.product(next, 1)
		d = next.c
	}
}

// outer sets a tensor's gradient to the transpose of in, times d.
func (t *trainer) outer(w nn.Tensor, in uintptr, stride int, d uintptr, rows int) {
	t.product(&productArgs{
		c: t.gradient.at(w.Offset), a: in, b: d, m: int32(w.Rows), n: int32(w.Cols), k: int32(rows),
		aRow: 1, aStep: int32(stride), bStep: int32(w.Cols), bCol: 1, partStride: int32(len(t.hostGradient)),
	}, t.parts)
}

// through describes d times the transpose of a tensor.
func (t *trainer) through(w nn.Tensor, dst buffer, d uintptr, rows int) *productArgs {
	return &productArgs{
		c: dst.address, a: d, b: t.weights.at(w.Offset), m: int32(rows), n: int32(w.Rows), k: int32(w.Cols),
		aRow: int32(w.Cols), aStep: 1, bStep: 1, bCol: int32(w.Cols),
	}
}

func (t *trainer) product(p *productArgs, parts int) {
	const side = 64
	launch(&t.driver, t.kernels.product, [3]int{int(p.m+side-1) / side, int(p.n+side-1) / side, parts}, 0, p)
}

func (t *trainer) adam(parts int, rate float32) {
	size := len(t.hostGradient)
	launch(&t.driver, t.kernels.adam, [3]int{(size + blockThreads - 1) / blockThreads, 1, 1}, 0, &adamArgs{
		t.weights.address, t.mean.address, t.variance.address, t.gradient.address, int32(size), int32(parts), rate, nn.Beta1, nn.Beta2, nn.Epsilon,
	})
}
