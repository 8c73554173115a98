package nn

import "github.com/allot-sched/allot/internal/registry"

// A Device runs networks on one kind of hardware, or with one library. A device that
// cannot run a network's architecture returns an error from Networks and Trainer.
type Device interface {
	// Name describes the device to the user, as in "cpu/avx2".
	Name() string

	// Networks returns as many networks as should run at once, each in its own
	// goroutine, to keep the device and the given number of CPU threads busy.
	Networks(s Spec, threads int) ([]Network, error)

	// Trainer returns a trainer, whose results do not depend on the number of threads.
	Trainer(s Spec, threads int) (Trainer, error)

	// Close frees the device's networks and trainers.
	Close() error
}

// A Checker is a device that is tested before use, since a faulty driver could give wrong answers.
type Checker interface {
	// Check returns an error unless the device computes the network as the CPU does.
	Check(Spec) error
}

// A DeviceName is a value of the setting `device`. The zero value means [Auto].
type DeviceName string

// These are the names of the devices that come with Allot. Package nn/cpu registers
// CPU. A program has CUDA and Gorgonia only if it imports package nn/devices.
const (
	Auto     DeviceName = "auto" // Auto asks a training run to choose the faster of CPU and CUDA.
	CPU      DeviceName = "cpu"
	CUDA     DeviceName = "cuda"
	Gorgonia DeviceName = "gorgonia"
)

// Choices returns the values that the setting may have: Auto, CPU and the other registered names.
func (DeviceName) Choices() []string {
	choices := []string{string(Auto), string(CPU)}
	for _, name := range devices.Names() {
		if name != string(CPU) {
			choices = append(choices, name)
		}
	}
	return choices
}

var devices = registry.New[func(localRank int) (Device, error)]("device", nil)

// RegisterDevice makes a device available under a name. The function open receives the
// local rank of the process, which counts the processes on one machine from 0, so that
// each process can take a different GPU.
//
// RegisterDevice is usually called from an init function. It panics if the name is
// empty, is not in lower case, is [Auto] or is registered already.
func RegisterDevice(name DeviceName, open func(localRank int) (Device, error)) {
	if name == Auto {
		panic(`allot: the device name "auto" is reserved`)
	}
	devices.Add(string(name), open)
}

// OpenDevice opens a registered device for the process with a local rank.
// [Auto] is not a device, and cannot be opened.
func OpenDevice(name DeviceName, localRank int) (Device, error) {
	open, err := devices.Find(string(name))
	if err != nil {
		return nil, err
	}
	return open(localRank)
}
