package nn_test

import (
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

// A rankedDevice stands for a device from another module. It records the local rank that opened it.
type rankedDevice struct {
	cpu.Device
	localRank int
}

func openRanked(localRank int) (nn.Device, error) {
	return rankedDevice{Device: cpu.Fastest(), localRank: localRank}, nil
}

func init() {
	nn.RegisterDevice("accelerator", openRanked)
}

func TestRegisteredDeviceIsOpenedWithLocalRank(t *testing.T) {
	device := fixture.Must(nn.OpenDevice("accelerator", 3))
	if ranked, ok := device.(rankedDevice); !ok || ranked.localRank != 3 {
		t.Errorf("got the device %+v, want the registered one with local rank 3", device)
	}
}

func TestDeviceChoices(t *testing.T) {
	want := []string{"auto", "cpu", "accelerator", "cuda", "gorgonia"}
	if got := nn.Auto.Choices(); !slices.Equal(got, want) {
		t.Errorf("the choices are %v, want %v", got, want)
	}
}

func TestUnknownDeviceIsRefused(t *testing.T) {
	_, err := nn.OpenDevice("tpu", 0)
	fixture.Refused(t, err, `no device "tpu"`, "cpu, cuda, gorgonia")
}

func TestRegisterDeviceRefusesTakenNames(t *testing.T) {
	for _, name := range []nn.DeviceName{nn.Auto, nn.CPU, nn.CUDA} {
		checkPanics(t, "registering the name "+string(name), func() {
			nn.RegisterDevice(name, openRanked)
		})
	}
}
