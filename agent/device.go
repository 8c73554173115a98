package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

// The GPU must be this much faster to be chosen. Its rounding differs from the
// CPU's, so a close call would make runs differ from one time to the next.
const gpuMargin = 1.5

// openDevice returns the device that the options ask for, and says which and why.
func (r *run) openDevice(s nn.Spec) (nn.Device, string, error) {
	host, name := cpu.Fastest(), cmp.Or(r.options.Device, nn.Auto)
	if name == nn.CPU || name == nn.Auto && s.Custom() != nil {
		return host, host.Name(), nil
	}
	if s.Custom() != nil {
		return nil, "", fault.InSetting("device", "the network %s runs only on the CPU", s.Architecture)
	}
	if name == nn.Auto {
		return r.openFasterDevice(host, s)
	}
	device, err := r.openChecked(name, s)
	if err != nil && name == nn.CUDA {
		return nil, "", fmt.Errorf("`device: cuda`: there is no usable GPU: %w; `device: cpu` needs none", err)
	} else if err != nil {
		return nil, "", fault.InSetting("device", "%w", err)
	}
	return device, device.Name(), nil
}

// openChecked opens a device, and closes it again unless it computes the run's networks as the CPU does.
func (r *run) openChecked(name nn.DeviceName, s nn.Spec) (nn.Device, error) {
	device, err := nn.OpenDevice(name, r.options.Group.LocalRank())
	if err != nil {
		return nil, err
	}
	if checker, ok := device.(nn.Checker); ok {
		err = checker.Check(s)
		if err == nil && r.options.Agent == "window" {
			err = checker.Check(criticSpec)
		}
	}
	if err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return device, nil
}

// openFasterDevice returns the GPU if it is clearly the faster on every rank, since all ranks must round alike.
func (r *run) openFasterDevice(host nn.Device, s nn.Spec) (nn.Device, string, error) {
	gpu, unusable := r.openChecked(nn.CUDA, s)
	if unusable == nil {
		unusable = r.race(gpu, host, s)
	}
	useHost, err := r.crew.any(unusable != nil)
	if err == nil && !useHost {
		return gpu, gpu.Name() + ", checked against the CPU", nil
	}
	if gpu != nil {
		err = errors.Join(err, gpu.Close())
	}
	unusable = cmp.Or(unusable, errors.New("another rank has none"))
	return host, fmt.Sprintf("%s; not a GPU, since %v", host.Name(), unusable), err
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
