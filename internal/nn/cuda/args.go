package cuda

import "github.com/allot-sched/allot/nn"

// The structs in this file have the memory layouts of those in kernels.cu, so their
// fields must keep their order and their sizes. Each uintptr is an address on the GPU.

// groupArgs is the struct Group. It describes the rows that one block takes through a network.
type groupArgs struct {
	weights uintptr
	first   int32
	rows    int32
}

// layerArgs is the struct Layer. It holds the offset of each tensor in the flat weights.
type layerArgs struct {
	weight  int32
	bias    int32
	pooling int32
	skip    int32
}

// noTensor is the offset of a tensor that does not exist.
const noTensor = -1

func newLayerArgs(l nn.Layer) layerArgs {
	return layerArgs{
		weight:  offsetOf(l.Weight),
		bias:    offsetOf(l.Bias),
		pooling: offsetOf(l.Pooling),
		skip:    offsetOf(l.Skip),
	}
}

func offsetOf(t nn.Tensor) int32 {
	if !t.Exists() {
		return noTensor
	}
	return int32(t.Offset)
}

// forwardArgs is the struct Forward, for the kernel that runs all layers of a network.
type forwardArgs struct {
	groups      uintptr // The array has a groupArgs for each block.
	x           uintptr // The inputs are rows by inputs.
	out         uintptr // The outputs are rows by outputs.
	activations uintptr // If not 0, this array receives the hidden layers' outputs: depth by rows by width.
	groupMeans  uintptr // If not 0, this matrix receives the means for mean pooling: groups by width.

	rows     int32
	inputs   int32
	width    int32
	depth    int32
	outputs  int32
	tileRows int32 // A block holds this many rows in shared memory at once.
	layers   [nn.MaxDepth + 1]layerArgs
}

// productArgs is the struct Product, for the kernel that computes the m by n matrix
//
//	c[i][j] = sum over s < k of a[i*aRow + s*aStep] * b[s*bStep + j*bCol]
//
// A grid of more than one block in its z dimension cuts the sum into that many partial
// sums, and writes them partStride elements apart.
type productArgs struct {
	c, a, b  uintptr
	add      uintptr // If not 0, row rowGroup[i] of this matrix is added to row i of c.
	rowGroup uintptr
	gate     uintptr // If not 0, c is set to 0 wherever this matrix is 0.

	m, n, k     int32
	aRow, aStep int32
	bStep, bCol int32
	partStride  int32
}

// groupSumArgs is the struct GroupSum, for the kernel that sums the rows of each group of a matrix.
type groupSumArgs struct {
	groups   uintptr // The array has a groupArgs for each group.
	matrix   uintptr
	sums     uintptr // This matrix receives a row for each group.
	means    uintptr // This matrix receives each sum divided by the number of rows in its group.
	rowGroup uintptr // This array receives the index of each row's group.
	cols     int64
}

// adamArgs is the struct Adam, for the kernel that adds the partial sums of a gradient
// into the first and then, if the rate is above 0, takes a step of Adam.
type adamArgs struct {
	weights  uintptr
	mean     uintptr
	variance uintptr
	gradient uintptr

	size    int32
	parts   int32
	rate    float32
	beta1   float32
	beta2   float32
	epsilon float32
}
