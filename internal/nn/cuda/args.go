package cuda

import "github.com/allot-sched/allot/nn"

// The constants and structs in this file repeat those in the folder kernels, which explains them. The structs have
// the same memory layouts, so their fields must keep their order and sizes. Each uintptr is an address on the GPU.

const (
	blockWarps   = 8
	blockThreads = 32 * blockWarps

	tileSide  = 16
	tileWords = tileSide * tileSide

	// The largest patch that one warp computes has this many tiles.
	patchHeight = 4
	patchWidth  = 2

	maxLayers   = nn.MaxDepth + 1
	maxMatrices = maxLayers + 2
)

// tilesOf returns the number of tiles that cover a number of rows or columns.
func tilesOf(n int) int { return divideUp(n, tileSide) }

// These are the structs of chain.cuh.
type (
	stripArgs struct {
		first, rows int32
		group       int32
		share       float32
	}
	spanArgs struct {
		first, count int32
	}
	blockArgs struct {
		weights uintptr
		strips  spanArgs
	}
	resultArgs struct {
		tiles     uintptr
		rows      uintptr
		stripSums uintptr
		cols      int64
	}
	termArgs struct {
		input   uintptr
		length  int32
		weights int32
	}
	stepArgs struct {
		terms     [2]termArgs
		groupRows uintptr
		gate      uintptr
		result    resultArgs
		bias      int32
		relu      int32
	}
	sourceArgs struct {
		matrix   uintptr
		spans    uintptr
		result   resultArgs
		backward int32
	}
	chainArgs struct {
		blocks uintptr
		strips uintptr
		source sourceArgs
		count  int32
		steps  [maxLayers]stepArgs
	}
)

// These are the structs of gradient.cuh.
type (
	derivativeArgs struct {
		input, dOut   uintptr
		dOutSums      uintptr
		strips        int32
		rows, cols    int32
		weights, bias int32
		endPatch      int32
	}
	gradientArgs struct {
		parts       uintptr
		size, count int32
		derivatives [maxMatrices]derivativeArgs
	}
)

// These are the structs of weights.cuh.
type (
	adamArgs struct {
		weights, mean, variance, gradient uintptr
		size, parts                       int32
		rate, beta1, beta2, epsilon       float32
	}
	viewArgs struct {
		offset, rows, cols   int32
		rowStride, colStride int32
		firstTile            int32
	}
	packArgs struct {
		tiles, weights   uintptr
		tileCount, count int32
		views            [2 * maxMatrices]viewArgs
	}
)
