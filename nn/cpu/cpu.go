// Package cpu runs networks on the CPU, with matrix products that have the bias and
// the activation fused in. A batch is cut into chunks, and each chunk goes through all
// layers, forward and then backward, while its activations are still in the cache.
package cpu

import (
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/nn/gemm"
	"github.com/allot-sched/allot/nn"
)

func init() {
	nn.RegisterDevice(nn.CPU, open)
}

func open(int) (nn.Device, error) {
	return Fastest(), nil
}

// A Device runs networks with the kernel for one instruction set.
type Device struct {
	kernel gemm.Kernel
}

// All returns a device for each kernel that this processor can run, the fastest first.
func All() []Device {
	var devices []Device
	for _, kernel := range gemm.Kernels() {
		devices = append(devices, Device{kernel: kernel})
	}
	return devices
}

// Fastest returns the device with the fastest kernel that this processor can run.
func Fastest() Device {
	return Device{kernel: gemm.Kernels()[0]}
}

// Name implements [nn.Device].
func (d Device) Name() string { return "cpu/" + d.kernel.Name }

// Close implements [nn.Device].
func (Device) Close() error { return nil }

// Network returns one network, of the built-in architecture or of a registered one.
// If s names an architecture that is not registered, the network's methods return an error.
func (d Device) Network(s nn.Spec) nn.Network {
	if err := checkRegistered(s); err != nil {
		return unusableNetwork{err: err}
	}
	if custom := s.Custom(); custom != nil {
		return custom.Network(s)
	}
	return d.newNetwork(s)
}

// Networks implements [nn.Device]. It returns one network for each thread.
func (d Device) Networks(s nn.Spec, threads int) ([]nn.Network, error) {
	if err := checkRegistered(s); err != nil {
		return nil, err
	}
	var nets []nn.Network
	for range threads {
		nets = append(nets, d.Network(s))
	}
	return nets, nil
}

// Trainer implements [nn.Device]. It can train only the built-in architecture.
func (d Device) Trainer(s nn.Spec, threads int) (nn.Trainer, error) {
	if err := checkRegistered(s); err != nil {
		return nil, err
	}
	if s.Custom() != nil {
		return nil, fault.InSetting("network", "%s has no gradient; use a learner that needs none", s.Architecture)
	}
	return nn.NewTrainer(d.newTrainable(s, threads)), nil
}

// checkRegistered returns an error if s names an architecture that is not registered.
func checkRegistered(s nn.Spec) error {
	if s.Architecture != "" && s.Custom() == nil {
		return s.Validate()
	}
	return nil
}

// An unusableNetwork returns the same error from every method.
type unusableNetwork struct {
	err error
}

func (n unusableNetwork) SetWeights([]float32) error            { return n.err }
func (n unusableNetwork) Forward(_, _ []float32, _ []int) error { return n.err }
