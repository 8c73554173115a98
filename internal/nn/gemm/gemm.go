// Package gemm has the one kernel that all of a network's passes are made of: a
// matrix product with its bias and activation fused in.
package gemm

import "math"

//go:generate go run ./gen -out tiles_amd64.s -stubs tiles_amd64.go -pkg gemm

// Lanes is what the number of columns of a product must be a multiple of.
const Lanes = 8

// A Matrix is rows that start Stride elements apart. With a stride of 0, one row
// stands for all.
type Matrix struct {
	Data   []float32
	Stride int
}

// From returns the matrix from a row on.
func (m Matrix) From(row int) Matrix { return Matrix{m.Data[row*m.Stride:], m.Stride} }

// Row returns one row, repeated without end.
func (m Matrix) Row(row int) Matrix { return Matrix{m.Data[row*m.Stride:], 0} }

// A Product computes, for each i < M and j < N:
//
//	x := Init[i][j]
//	for k := range K {
//		x += A[i][k] * B[k][j] // or A[k][i], if TransposeA
//	}
//	if ReLU && x < 0 || Gate != nil && Gate[i][j] == 0 {
//		x = 0
//	}
//	C[i][j] = x
//
// Init may be C. Gate has C's stride and no negative element. M, N and K are at
// least 1.
type Product struct {
	C, Init, A, B    Matrix
	Gate             []float32
	M, N, K          int
	TransposeA, ReLU bool
}

// A Kernel computes products with one instruction set, for one goroutine at a time.
type Kernel struct {
	Name   string
	panels []panel // widest first; none for the portable kernel
	args   tileArgs
}

// A panel has a function for each height of tile, from one row up, at one width.
type panel struct {
	cols  int
	tiles []func(*tileArgs)
}

// tileArgs describes count tiles, one below the other. Strides are in bytes.
// The generator has a copy of its layout.
type tileArgs struct {
	a, b, c, init, gate                               *float32
	k, count, aRow, aStep, bStride, cStride, initStep int
	floor                                             float32
}

// Kernels returns the kernels that this processor can run, fastest first.
func Kernels() []Kernel { return append(vectorKernels(), Kernel{Name: "portable"}) }

// Run computes a product.
func (k *Kernel) Run(p *Product) {
	aRow, aStep := p.A.Stride, 1
	if p.TransposeA {
		aRow, aStep = 1, p.A.Stride
	}
	// The assembly checks no bounds.
	_, _ = p.A.Data[(p.M-1)*aRow+(p.K-1)*aStep], p.B.Data[(p.K-1)*p.B.Stride+p.N-1]
	_, _ = p.C.Data[(p.M-1)*p.C.Stride+p.N-1], p.Init.Data[(p.M-1)*p.Init.Stride+p.N-1]
	if k.panels == nil {
		portable(p, aRow, aStep)
		return
	}
	t := &k.args
	t.k, t.aRow, t.aStep, t.bStride, t.cStride, t.initStep = p.K, 4*aRow, 4*aStep, 4*p.B.Stride, 4*p.C.Stride, 4*p.Init.Stride
	if t.floor, t.gate = 0, nil; !p.ReLU {
		t.floor = minusInfinity
	}
	if p.Gate != nil {
		_ = p.Gate[(p.M-1)*p.C.Stride+p.N-1]
	}
	col := 0
	for i := range k.panels {
		pan := &k.panels[i]
		height := len(pan.tiles)
		if height < min(p.M, 4) {
			continue // the widest panels are for a row or two
		}
		for ; col+pan.cols <= p.N; col += pan.cols {
			t.b = &p.B.Data[col]
			for row, rows := 0, min(height, p.M); row < p.M; row, rows = row+t.count*rows, p.M-row-t.count*rows {
				if t.count = 1; p.M-row >= 2*rows {
					t.count = int(uint32(p.M-row) / uint32(rows))
				}
				t.a, t.c, t.init = &p.A.Data[row*aRow], &p.C.Data[row*p.C.Stride+col], &p.Init.Data[row*p.Init.Stride+col]
				if p.Gate != nil {
					t.gate = &p.Gate[row*p.C.Stride+col]
				}
				pan.tiles[rows-1](t)
			}
		}
	}
}

var minusInfinity = float32(math.Inf(-1))

// portable keeps a strip of Lanes sums in registers.
func portable(p *Product, aRow, aStep int) {
	for j := 0; j < p.N; j += Lanes {
		for i := range p.M {
			s := (*[Lanes]float32)(p.Init.Data[i*p.Init.Stride+j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range p.K {
				a, b := p.A.Data[i*aRow+k*aStep], (*[Lanes]float32)(p.B.Data[k*p.B.Stride+j:])
				s0, s1, s2, s3, s4, s5, s6, s7 = s0+a*b[0], s1+a*b[1], s2+a*b[2], s3+a*b[3], s4+a*b[4], s5+a*b[5], s6+a*b[6], s7+a*b[7]
			}
			for lane, x := range [Lanes]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				at := i*p.C.Stride + j + lane
				if p.ReLU && x < 0 || p.Gate != nil && p.Gate[at] == 0 {
					x = 0
				}
				p.C.Data[at] = x
			}
		}
	}
}
