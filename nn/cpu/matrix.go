package cpu

import (
	"unsafe"

	"github.com/allot-sched/allot/internal/nn/gemm"
)

const (
	floatBytes      = 4
	cacheLineBytes  = 64
	cacheLineFloats = cacheLineBytes / floatBytes

	// Rows that are a multiple of conflictStride elements apart compete for the same few cache sets.
	conflictStride = 128
)

// padded rounds a number of columns up to a multiple of [gemm.Lanes], as the kernel requires.
func padded(cols int) int {
	return (cols + gemm.Lanes - 1) / gemm.Lanes * gemm.Lanes
}

// strideFor returns the distance between the rows of a matrix with cols columns. It pads
// the columns for the kernel, and adds a cache line if the rows would compete for cache sets.
func strideFor(cols int) int {
	stride := padded(cols)
	if stride%conflictStride == 0 {
		return stride + cacheLineFloats
	}
	return stride
}

// alignedFloats returns a slice of n zeros that starts on a cache line.
func alignedFloats(n int) []float32 {
	data := make([]float32, n+cacheLineFloats-1)
	address := uintptr(unsafe.Pointer(&data[0]))
	bytesToNextLine := -address % cacheLineBytes
	return data[bytesToNextLine/floatBytes:][:n]
}

// newMatrix returns a matrix of zeros whose rows are padded for the kernel.
func newMatrix(rows, cols int) gemm.Matrix {
	stride := strideFor(cols)
	return asMatrix(alignedFloats(rows*stride), stride)
}

// asMatrix returns a matrix that refers to data, with rows that start stride elements apart.
func asMatrix(data []float32, stride int) gemm.Matrix {
	return gemm.Matrix{Data: data, Stride: stride}
}

// copyRows copies the first cols elements of each of the first rows of src to dst.
func copyRows(dst, src gemm.Matrix, rows, cols int) {
	// The bid policy has few outputs, and a call of copy costs more than moving them as two blocks, which may overlap.
	const block = 4
	if cols >= block && cols <= 2*block {
		for r := range rows {
			to, from := dst.Data[r*dst.Stride:][:cols], src.Data[r*src.Stride:][:cols]
			*(*[block]float32)(to) = [block]float32(from)
			*(*[block]float32)(to[cols-block:]) = [block]float32(from[cols-block:])
		}
		return
	}
	for r := range rows {
		copy(dst.Data[r*dst.Stride:][:cols], src.Data[r*src.Stride:][:cols])
	}
}

// transpose sets dst to the transpose of src, which is a matrix without padding. It takes
// the rows of src in blocks, so that each cache line of dst is filled at once.
func transpose(dst gemm.Matrix, src []float32, rows, cols int) {
	for first := 0; first < rows; first += cacheLineFloats {
		blockRows := min(cacheLineFloats, rows-first)
		for col := range cols {
			to := dst.Data[col*dst.Stride+first:][:blockRows]
			for r := range to {
				to[r] = src[(first+r)*cols+col]
			}
		}
	}
}
