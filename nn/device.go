package nn

import "github.com/allot-sched/allot/internal/registry"

// A Device is a back end that runs networks.
type Device interface {
	Name() string

	// Networks returns as many networks as should run at once, each in its
	// own goroutine, to keep the device and a number of threads busy.
	Networks(s Spec, threads int) ([]Network, error)

	// Trainer returns a trainer. Its results do not depend on threads.
	Trainer(s Spec, threads int) (Trainer, error)

	// Close frees all that the device has made.
	Close() error
}

// A Checker is a device that must show that it computes a network rightly before it is trusted with it.
type Checker interface {
	Check(Spec) error
}

// A DeviceName names a back end in a setting.
type DeviceName string

// The back ends. A program has CUDA and Gorgonia only if it imports package nn/devices.
const (
	Auto     DeviceName = "auto" // Auto is the faster of CPU and CUDA.
	CPU      DeviceName = "cpu"
	CUDA     DeviceName = "cuda"
	Gorgonia DeviceName = "gorgonia"
)

// Choices lists the names that the setting may have.
func (DeviceName) Choices() []string {
	return append([]string{string(Auto), string(CPU)}, devices.Names()...)
}

var devices = registry.New[func(localRank int) (Device, error)]("device", nil)

// RegisterDevice makes a back end available under a name. The processes of one
// machine pass open different local ranks, counted from 0.
func RegisterDevice(name DeviceName, open func(localRank int) (Device, error)) {
	devices.Add(string(name), open)
}

// OpenDevice opens a registered back end.
func OpenDevice(name DeviceName, localRank int) (Device, error) {
	open, err := devices.Find(string(name))
	if err != nil {
		return nil, err
	}
	return open(localRank)
}
