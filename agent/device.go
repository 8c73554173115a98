package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/internal/nn"
	"github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/internal/nn/cpu"
	"github.com/allot-sched/allot/internal/nn/cuda"
	"github.com/allot-sched/allot/internal/nn/graph"
)

// The GPU must be this much faster to be chosen. Its rounding differs from the
// CPU's, so a close call would make runs differ from one time to the next.
const gpuMargin = 1.5

// openDevice returns the device that the options ask for, and says which and why.
func (r *run) openDevice(s nn.Spec) (nn.Device, string, error) {
	host := cpu.Fastest()
	switch r.options.Device {
	case "cpu":
		return host, host.Name(), nil
	case "gorgonia":
		return graph.Device{}, graph.Device{}.Name(), nil
	}
	gpu, unusable := cuda.Open(r.options.Group.LocalRank())
	if unusable == nil {
		unusable = gpu.Check(s)
		if unusable == nil && r.options.Agent == "window" {
			unusable = gpu.Check(criticSpec)
		}
		if unusable == nil && r.options.Device != "cuda" {
			unusable = r.race(gpu, host, s)
		}
		if unusable != nil {
			unusable, gpu = errors.Join(unusable, gpu.Close()), nil
		}
	}
	if unusable != nil && r.options.Device == "cuda" {
		return nil, "", fmt.Errorf("--device cuda: there is no usable GPU: %w; --device cpu needs none", unusable)
	}
	// All ranks must round alike.
	onHost, err := r.crew.any(unusable != nil)
	if err == nil && !onHost {
		return gpu, gpu.Name() + ", checked against the CPU", nil
	}
	if gpu != nil {
		err = errors.Join(err, gpu.Close())
	}
	return host, fmt.Sprintf("%s; not a GPU, since %v", host.Name(), cmp.Or(unusable, errors.New("another rank has none"))), err
}

// race returns an error unless the GPU is clearly the faster for this network.
func (r *run) race(gpu, host nn.Device, s nn.Spec) error {
	episodes := min(cmp.Or(2*r.options.Pairs, squads), 128)
	there, err := bench.Episodes(gpu, s, r.options.threads(), episodes)
	if err != nil {
		return err
	}
	here, err := bench.Episodes(host, s, r.options.threads(), episodes)
	if err == nil && here < gpuMargin*there {
		err = fmt.Errorf("%s runs this network only %.2g times as fast", gpu.Name(), here/there)
	}
	return err
}
