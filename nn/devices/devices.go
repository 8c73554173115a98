// Package devices registers the devices cuda and gorgonia. Both are large, so a
// program links them only if it imports this package:
//
//	import _ "github.com/allot-sched/allot/nn/devices"
package devices

import (
	"github.com/allot-sched/allot/internal/nn/cuda"
	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/nn"
)

func init() {
	nn.RegisterDevice(nn.CUDA, openCUDA)
	nn.RegisterDevice(nn.Gorgonia, openGorgonia)
}

func openCUDA(localRank int) (nn.Device, error) {
	gpu, err := cuda.Open(localRank)
	if err != nil {
		return nil, err // Returning gpu here would wrap a nil pointer in a Device that is not nil.
	}
	return gpu, nil
}

func openGorgonia(int) (nn.Device, error) {
	return graph.Device{}, nil
}
