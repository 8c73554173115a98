// Package devices registers the back ends cuda and gorgonia. They are large, so a
// program links them only if it asks to:
//
//	import _ "github.com/allot-sched/allot/nn/devices"
package devices

import (
	"github.com/allot-sched/allot/internal/nn/cuda"
	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/nn"
)

func init() {
	nn.RegisterDevice(nn.Gorgonia, func(int) (nn.Device, error) { return graph.Device{}, nil })
	nn.RegisterDevice(nn.CUDA, func(localRank int) (nn.Device, error) {
		gpu, err := cuda.Open(localRank)
		if err != nil {
			return nil, err
		}
		return gpu, nil
	})
}
