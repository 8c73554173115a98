package agent

import (
	"github.com/allot-sched/allot/internal/nn"
	"github.com/allot-sched/allot/internal/nn/cpu"
	"github.com/allot-sched/allot/internal/nn/graph"
)

func openDevice(o Options, _ nn.Spec) (nn.Device, string, error) {
	if o.Device == "gorgonia" {
		return graph.Device{}, "gorgonia", nil
	}
	return cpu.Fastest(), cpu.Fastest().Name(), nil
}
