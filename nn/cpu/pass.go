package cpu

import (
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// A network is weights, and the memory that one goroutine needs to run them.
type network struct {
	spec    nn.Spec
	weights *params
	kernel  gemm.Kernel

	rows         int           // that the buffers hold
	h            []gemm.Matrix // each layer's output
	mean, pooled gemm.Matrix   // for each group: the mean of h[0], and its term in layer 1
	zeros        gemm.Matrix
	share        [1]float32
}

func (d Device) newNetwork(s nn.Spec) *network {
	return &network{spec: s, weights: newParams(s, aligned(paddedSize(s))), kernel: d.kernel}
}

func (n *network) SetWeights(weights []float32) error {
	n.weights.set(weights)
	return nil
}

func (n *network) Forward(out, in []float32, groups []int) error {
	s := n.spec
	for c := range s.Chunks(len(in)/s.Inputs, groups, chunkRows) {
		copyRows(flat(out, s.Outputs).From(c.First), n.forward(flat(in, s.Inputs).From(c.First), c), c.Rows, s.Outputs)
	}
	return nil
}

func (n *network) reserve(rows int) {
	n.rows, n.h = max(rows+rows/2, chunkRows), nil
	for _, l := range n.weights.spec {
		n.h = append(n.h, newMatrix(n.rows, l.Weight.Cols))
	}
	widest := max(n.spec.Width, n.spec.Outputs)
	n.mean, n.pooled, n.zeros = newMatrix(chunkRows, widest), newMatrix(chunkRows, widest), newMatrix(1, widest).Row(0)
}

// sum writes factor times the sum of a matrix's rows, plus init, to the first row of dst.
func (n *network) sum(dst, init, m gemm.Matrix, rows, cols int, factor float32) {
	n.share[0] = factor
	n.kernel.Run(&gemm.Product{C: dst, Init: init, A: flat(n.share[:], 0), TransposeA: true, B: m, M: 1, N: padded(cols), K: rows})
}

// byGroup runs a product on each group of a chunk, with that group's row of init.
func (n *network) byGroup(p *gemm.Product, init gemm.Matrix, groups []int) {
	for g, rows := range groups {
		p.M, p.Init = rows, init.Row(g)
		if n.kernel.Run(p); g+1 == len(groups) {
			return
		}
		if p.A, p.C = p.A.From(rows), p.C.From(rows); p.Gate != nil {
			p.Gate = p.Gate[rows*p.C.Stride:]
		}
	}
}

// forward fills n.h for one chunk and returns the outputs.
func (n *network) forward(x gemm.Matrix, c nn.Chunk) gemm.Matrix {
	if c.Rows > n.rows {
		n.reserve(c.Rows)
	}
	in := x
	for i := range n.weights.layers {
		l, out := &n.weights.layers[i], n.h[i]
		width, cols := n.weights.spec[i].Weight.Rows, padded(n.weights.spec[i].Weight.Cols)
		p := gemm.Product{C: out, Init: l.bias.Row(0), A: in, B: l.weight, M: c.Rows, N: cols, K: width, ReLU: i < n.spec.Depth}
		if l.pool.Data == nil {
			n.kernel.Run(&p)
		} else {
			first := 0
			for g, rows := range c.Groups {
				n.sum(n.mean.From(g), n.zeros, in.From(first), rows, width, 1/float32(rows))
				first += rows
			}
			n.kernel.Run(&gemm.Product{C: n.pooled, Init: p.Init, A: n.mean, B: l.pool, M: len(c.Groups), N: cols, K: width})
			n.byGroup(&p, n.pooled, c.Groups)
		}
		if l.skip.Data != nil {
			n.kernel.Run(&gemm.Product{C: out, Init: out, A: x, B: l.skip, M: c.Rows, N: cols, K: n.spec.Inputs})
		}
		in = out
	}
	return in
}

// A worker is a network with the memory to run backward too.
type worker struct {
	network
	d, dNext      gemm.Matrix // the loss's derivative by two layers' outputs
	dGroup, dMean gemm.Matrix // for each group: the sum of d, and what it sends to each row through the mean
	out, dOut     []float32
}

// backward adds one chunk's gradient to grad. The weights are also given transposed.
func (w *worker) backward(grad *params, transposed []layer, x gemm.Matrix, c nn.Chunk, loss nn.Loss) {
	s, outputs := w.spec, w.forward(x, c)
	if widest := max(s.Width, s.Outputs); len(w.d.Data) < w.rows*strideFor(widest+16) {
		w.d, w.dNext, w.dGroup, w.dMean = newMatrix(w.rows, widest+16), newMatrix(w.rows, widest+16), newMatrix(chunkRows, widest), newMatrix(chunkRows, widest)
	}
	w.out, w.dOut = scratch.Grow(w.out, c.Rows*s.Outputs), scratch.Grow(w.dOut, c.Rows*s.Outputs)
	copyRows(flat(w.out, s.Outputs), outputs, c.Rows, s.Outputs)
	loss(c.First, w.out, w.dOut)
	d, next := flat(w.d.Data, outputs.Stride), flat(w.dNext.Data, w.h[0].Stride)
	clear(d.Data[:c.Rows*d.Stride])
	copyRows(d, flat(w.dOut, s.Outputs), c.Rows, s.Outputs)

	for i := s.Depth; i >= 0; i-- {
		g, in, width, cols := &grad.layers[i], x, grad.spec[i].Weight.Rows, grad.spec[i].Weight.Cols
		if i > 0 {
			in = w.h[i-1]
		}
		w.addOuter(g.weight, in, d, width, cols, c.Rows)
		w.sum(g.bias, g.bias, d, c.Rows, cols, 1)
		if g.skip.Data != nil {
			w.addOuter(g.skip, x, d, s.Inputs, cols, c.Rows)
		}
		if i == 0 {
			return
		}
		p := gemm.Product{C: next, Init: w.zeros, A: d, B: transposed[i].weight, Gate: in.Data, M: c.Rows, N: padded(width), K: cols}
		if g.pool.Data == nil {
			w.kernel.Run(&p)
		} else {
			w.backwardPool(g.pool, transposed[i].pool, d, cols, c.Groups)
			w.byGroup(&p, w.dMean, c.Groups)
		}
		d, next = next, flat(d.Data, next.Stride)
	}
}

// addOuter adds the transpose of in, times d, to grad.
func (w *worker) addOuter(grad, in, d gemm.Matrix, width, cols, rows int) {
	w.kernel.Run(&gemm.Product{C: grad, Init: grad, A: in, TransposeA: true, B: d, M: width, N: padded(cols), K: rows})
}

func (w *worker) backwardPool(grad, transposed, d gemm.Matrix, cols int, groups []int) {
	first := 0
	for g, rows := range groups {
		w.sum(w.dGroup.From(g), w.zeros, d.From(first), rows, cols, 1)
		first += rows
	}
	w.addOuter(grad, w.mean, w.dGroup, w.spec.Width, cols, len(groups))
	for g, rows := range groups {
		w.sum(w.dGroup.From(g), w.zeros, w.dGroup.From(g), 1, cols, 1/float32(rows))
	}
	w.kernel.Run(&gemm.Product{C: w.dMean, Init: w.zeros, A: w.dGroup, B: transposed, M: len(groups), N: padded(w.spec.Width), K: cols})
}
