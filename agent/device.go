package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	"github.com/allot-sched/allot/policy/bid"
)

const (
	// gpuMargin is how many times as fast as the CPU a GPU must be to be chosen. A GPU rounds
	// differently from the CPU, so a close call would make runs differ from one time to the next.
	gpuMargin = 1.5

	// maxTimedEpisodes limits the episodes with which the devices are timed.
	maxTimedEpisodes = 128
)

// openDevice returns the device that the options ask for, and a description that says which it is and why.
func (r *Run) openDevice(spec nn.Spec) (device nn.Device, description string, err error) {
	host := cpu.Fastest()
	name := r.options.deviceName()
	custom := spec.Custom() != nil
	switch {
	case name == nn.CPU, name == nn.Auto && custom:
		return host, host.Name(), nil
	case custom:
		return nil, "", spec.RequireBuiltin(name)
	case name == nn.Auto:
		return r.openFasterDevice(host, spec)
	}
	device, err = r.openChecked(name, spec)
	if err != nil && name == nn.CUDA {
		return nil, "", fmt.Errorf("`device: cuda`: there is no usable GPU: %w; `device: cpu` needs none", err)
	}
	if err != nil {
		return nil, "", fault.InSetting("device", "%w", err)
	}
	return device, device.Name(), nil
}

// openChecked opens a device, and closes it again unless it computes the run's networks as the CPU does.
func (r *Run) openChecked(name nn.DeviceName, spec nn.Spec) (nn.Device, error) {
	device, err := nn.OpenDevice(name, r.Group().LocalRank())
	if err != nil {
		return nil, err
	}
	checker, ok := device.(nn.Checker)
	if !ok {
		return device, nil
	}
	specs := []nn.Spec{spec}
	if r.options.Learner == PPO {
		specs = append(specs, criticSpec)
	}
	if r.options.ValueEpisodes > 0 && bid.HasValueNetwork(spec) {
		specs = append(specs, bid.NewValueNetwork(spec).Spec)
	}
	for _, s := range specs {
		if err := checker.Check(s); err != nil {
			return nil, errors.Join(err, device.Close())
		}
	}
	return device, nil
}

// openFasterDevice returns the GPU if it is clearly faster on every rank, and otherwise
// the host's CPU. The ranks choose together, because all of them must round alike.
func (r *Run) openFasterDevice(host nn.Device, spec nn.Spec) (nn.Device, string, error) {
	gpu, unusable := r.openChecked(nn.CUDA, spec)
	if unusable == nil {
		unusable = r.checkFaster(gpu, host, spec)
	}
	useHost, err := onAnyRank(r.Group(), unusable != nil)
	if err == nil && !useHost {
		return gpu, gpu.Name() + ", checked against the CPU", nil
	}
	if gpu != nil {
		err = errors.Join(err, gpu.Close())
	}
	reason := cmp.Or(unusable, errors.New("another rank has none"))
	return host, fmt.Sprintf("%s; not a GPU, since %v", host.Name(), reason), err
}

// checkFaster times both devices on a network, and returns an error unless the GPU is clearly faster.
func (r *Run) checkFaster(gpu, host nn.Device, spec nn.Spec) error {
	episodes := min(cmp.Or(2*r.options.Pairs, r.options.ValueEpisodes, vectorEnvs), maxTimedEpisodes)
	gpuTime, err := bench.Episodes(gpu, spec, r.Threads(), episodes)
	if err != nil {
		return err
	}
	hostTime, err := bench.Episodes(host, spec, r.Threads(), episodes)
	if err != nil {
		return err
	}
	if hostTime < gpuMargin*gpuTime {
		return fmt.Errorf("%s runs this network only %.2g times as fast", gpu.Name(), hostTime/gpuTime)
	}
	return nil
}
