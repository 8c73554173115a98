package nn_test

import (
	"slices"
	"testing"

	"github.com/allot-sched/allot/nn"
)

// Stored policies depend on the names of the tensors, and checkpoints and kernels on their order.
func TestLayoutOfWeights(t *testing.T) {
	spec := nn.Spec{Inputs: 3, Width: 4, Depth: 1, Outputs: 2, Pooled: true}
	want := []nn.Tensor{
		{Name: "layer0.weight", Offset: 0, Rows: 3, Cols: 4},
		{Name: "layer0.bias", Offset: 12, Rows: 1, Cols: 4},
		{Name: "layer1.weight", Offset: 16, Rows: 4, Cols: 2},
		{Name: "layer1.bias", Offset: 24, Rows: 1, Cols: 2},
		{Name: "layer1.pool", Offset: 26, Rows: 4, Cols: 2},
		{Name: "layer1.skip", Offset: 34, Rows: 3, Cols: 2},
	}
	if got := spec.Tensors(); !slices.Equal(got, want) {
		t.Errorf("the tensors are %v, want %v", got, want)
	}
}
