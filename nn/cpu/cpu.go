// Package cpu runs networks on fused kernels. A chunk of rows goes through all
// layers, and back again, while it is in the cache.
package cpu

import (
	"unsafe"

	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/nn"
)

// chunkRows is a multiple of every tile's height.
const chunkRows = 192

// A Device runs networks with one kernel.
type Device struct{ kernel gemm.Kernel }

// All returns a device for each kernel that this processor can run, the fastest first.
func All() (devices []Device) {
	for _, kernel := range gemm.Kernels() {
		devices = append(devices, Device{kernel})
	}
	return devices
}

// Fastest returns the device with the best kernel that this processor can run.
func Fastest() Device { return Device{gemm.Kernels()[0]} }

// Name implements [nn.Device].
func (d Device) Name() string { return "cpu/" + d.kernel.Name }

// Close implements [nn.Device].
func (Device) Close() error { return nil }

// Network returns one network.
func (d Device) Network(s nn.Spec) nn.Network {
	if custom := s.Custom(); custom != nil {
		return custom.Network(s)
	}
	return d.newNetwork(s)
}

// Networks implements [nn.Device].
func (d Device) Networks(s nn.Spec, threads int) (nets []nn.Network, err error) {
	for range threads {
		nets = append(nets, d.Network(s))
	}
	return nets, nil
}

// padded rounds a number of columns up to what the kernel takes.
func padded(cols int) int { return (cols + gemm.Lanes - 1) / gemm.Lanes * gemm.Lanes }

// strideFor keeps the rows of a wide matrix from falling in the same cache sets.
func strideFor(cols int) int {
	if cols = padded(cols); cols%128 == 0 {
		return cols + 16
	}
	return cols
}

// aligned returns zeros that start on a cache line.
func aligned(n int) []float32 {
	data := make([]float32, n+15)
	return data[-uintptr(unsafe.Pointer(&data[0]))%64/4:][:n]
}

func newMatrix(rows, cols int) gemm.Matrix {
	return gemm.Matrix{Data: aligned(rows * strideFor(cols)), Stride: strideFor(cols)}
}

func copyRows(dst, src gemm.Matrix, rows, cols int) {
	for r := range rows {
		to, from := dst.Data[r*dst.Stride:][:cols], src.Data[r*src.Stride:][:cols]
		if cols == 4 { // the bid policy's outputs, for which a call costs more than the copy
			*(*[4]float32)(to) = [4]float32(from)
		} else {
			copy(to, from)
		}
	}
}

// params holds weights, or their gradient, with each row padded.
type params struct {
	spec     []nn.Layer
	layers   []layer
	tensors  []nn.Tensor
	matrices []gemm.Matrix // one for each tensor
}

type layer struct{ weight, bias, pool, skip gemm.Matrix }

func paddedSize(s nn.Spec) (n int) {
	for _, t := range s.Tensors() {
		n += t.Rows * strideFor(t.Cols)
	}
	return n
}

func newParams(s nn.Spec, data []float32) *params {
	p := &params{spec: s.Layers()}
	next := func(t nn.Tensor) (m gemm.Matrix) {
		if t.Rows > 0 {
			m.Stride = strideFor(t.Cols)
			m.Data, data = data[:t.Rows*m.Stride], data[t.Rows*m.Stride:]
			p.tensors, p.matrices = append(p.tensors, t), append(p.matrices, m)
		}
		return m
	}
	for _, l := range p.spec {
		p.layers = append(p.layers, layer{next(l.Weight), next(l.Bias), next(l.Pool), next(l.Skip)})
	}
	return p
}

func flat(data []float32, stride int) gemm.Matrix { return gemm.Matrix{Data: data, Stride: stride} }

func (p *params) set(weights []float32) {
	for i, t := range p.tensors {
		copyRows(p.matrices[i], flat(t.Of(weights), t.Cols), t.Rows, t.Cols)
	}
}

func (p *params) get(weights []float32) {
	for i, t := range p.tensors {
		copyRows(flat(t.Of(weights), t.Cols), p.matrices[i], t.Rows, t.Cols)
	}
}
