// Package gemm has the one operation that all of a network's passes on the CPU are
// made of: a general matrix product with a bias and an activation fused in.
//
// A vector kernel cuts the result into panels, which are ranges of columns, and each
// panel into tiles, which are ranges of rows. An assembly function computes a tile
// with all of the tile's sums in registers.
package gemm

import "math"

//go:generate go run ./gen -out tiles_amd64.s -stubs tiles_amd64.go -pkg gemm

// Lanes is the number of float32 values in the narrowest vector register. The number of
// columns of a product must be a multiple of Lanes.
const Lanes = 8

const floatBytes = 4

// A Matrix is a sequence of rows that start Stride elements apart in Data. With a
// stride of 0, every row is the same memory.
type Matrix struct {
	Data   []float32
	Stride int
}

// From returns the part of the matrix that starts at a row.
func (m Matrix) From(row int) Matrix {
	return Matrix{Data: m.Data[row*m.Stride:], Stride: m.Stride}
}

// Row returns a matrix whose every row is the given row of m.
func (m Matrix) Row(row int) Matrix {
	return Matrix{Data: m.Data[row*m.Stride:], Stride: 0}
}

// A Product describes this computation, for each i < M and j < N:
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
// Init may be the same matrix as C. Gate must have the stride of C and no negative
// element. M, N and K must be at least 1, and N must be a multiple of [Lanes].
type Product struct {
	C, Init, A, B    Matrix
	Gate             []float32
	M, N, K          int
	TransposeA, ReLU bool
}

// stridesOfA returns the distances in A.Data between successive values of i, and of k.
func (p *Product) stridesOfA() (aRow, aStep int) {
	if p.TransposeA {
		return 1, p.A.Stride
	}
	return p.A.Stride, 1
}

// A Kernel computes products with one instruction set. Only one goroutine may use a
// Kernel at a time, but copies of a Kernel are independent.
type Kernel struct {
	Name string

	// panels lists the widths of panel that the kernel has, the widest first.
	// It is nil for the portable kernel.
	panels []panel

	// args is a field because a local variable would escape to the heap in every call of Run.
	args tileArgs
}

// A panel has the assembly functions for one number of columns.
type panel struct {
	cols  int
	tiles []func(*tileArgs) // The function tiles[r-1] computes tiles of r rows.
}

// tileArgs describes a column of tiles of equal height to an assembly function. Its
// strides are in bytes. The generator repeats the order of the fields.
type tileArgs struct {
	a, b, c, init *float32
	gate          *float32 // The gate is nil if the product has none.
	k             int
	count         int // This many tiles lie one below the other.
	aRow, aStep   int
	bStride       int
	cStride       int
	initStride    int
	floor         float32 // Results are raised to the floor, which is 0 for a ReLU and otherwise -Inf.
}

var minusInfinity = float32(math.Inf(-1))

// minTileRows is the least height of tile that is efficient for a product of many rows.
// The widest panels have only lower tiles, and are for products of one or two rows.
const minTileRows = 4

// Kernels returns the kernels that this processor can run, the fastest first.
func Kernels() []Kernel {
	return append(vectorKernels(), Kernel{Name: "portable"})
}

// Run computes a product.
func (k *Kernel) Run(p *Product) {
	aRow, aStep := p.stridesOfA()

	// The assembly checks no bounds, so the last element of each matrix is checked here.
	_ = p.A.Data[(p.M-1)*aRow+(p.K-1)*aStep]
	_ = p.B.Data[(p.K-1)*p.B.Stride+p.N-1]
	_ = p.C.Data[(p.M-1)*p.C.Stride+p.N-1]
	_ = p.Init.Data[(p.M-1)*p.Init.Stride+p.N-1]
	if p.Gate != nil {
		_ = p.Gate[(p.M-1)*p.C.Stride+p.N-1]
	}

	if k.panels == nil {
		runPortable(p)
		return
	}

	args := &k.args
	args.gate = nil
	args.k = p.K
	args.aRow = floatBytes * aRow
	args.aStep = floatBytes * aStep
	args.bStride = floatBytes * p.B.Stride
	args.cStride = floatBytes * p.C.Stride
	args.initStride = floatBytes * p.Init.Stride
	args.floor = minusInfinity
	if p.ReLU {
		args.floor = 0
	}

	// Each width of panel takes as many columns as it can, and leaves the others to narrower panels.
	col := 0
	for i := range k.panels {
		panel := &k.panels[i]
		if len(panel.tiles) < min(p.M, minTileRows) {
			continue
		}
		for ; col+panel.cols <= p.N; col += panel.cols {
			panel.run(args, p, aRow, col)
		}
	}
}

// run computes the panel of a product that starts at a column. It covers as many rows as
// it can with the tallest tiles, and the remaining rows with one lower tile.
func (pn *panel) run(args *tileArgs, p *Product, aRow, col int) {
	args.b = &p.B.Data[col]
	for row := 0; row < p.M; {
		remaining := p.M - row
		height := min(len(pn.tiles), remaining)

		// Division is slow enough to matter in a small product. It is avoided where
		// possible, and is otherwise done in 32 bits.
		count := 1
		if remaining >= 2*height {
			count = int(uint32(remaining) / uint32(height))
		}

		args.count = count
		args.a = &p.A.Data[row*aRow]
		args.c = &p.C.Data[row*p.C.Stride+col]
		args.init = &p.Init.Data[row*p.Init.Stride+col]
		if p.Gate != nil {
			args.gate = &p.Gate[row*p.C.Stride+col]
		}
		pn.tiles[height-1](args)
		row += count * height
	}
}
