package nn_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	_ "github.com/allot-sched/allot/nn/devices"
)

// tanhSpec names the architecture that the example registers.
var tanhSpec = nn.Spec{Architecture: "tanh", Inputs: 5, Width: 7, Depth: 1, Outputs: 3}

// checkSettingError checks that err blames a setting, and that its message contains each of some texts.
func checkSettingError(t *testing.T, err error, setting string, says ...string) {
	t.Helper()
	settingErr, ok := errors.AsType[*fault.SettingError](err)
	if !ok || settingErr.Setting != setting {
		t.Errorf("got the error %v, want one about the setting %s", err, setting)
	}
	fixture.Refused(t, err, says...)
}

func checkPanics(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s did not panic", what)
		}
	}()
	f()
}

func TestSpecDescribesRegisteredArchitecture(t *testing.T) {
	fixture.Check(t, tanhSpec.Validate())

	const size = 5*7 + 7*3
	if got := tanhSpec.Size(); got != size {
		t.Errorf("the size is %d, want %d", got, size)
	}
	wantTensors := []nn.Tensor{{Name: "weights", Rows: 1, Cols: size}}
	if got := tanhSpec.Tensors(); !slices.Equal(got, wantTensors) {
		t.Errorf("the tensors are %v, want %v", got, wantTensors)
	}
	wantWeights := tanhArchitecture{}.Init(tanhSpec, seed.Rand(1))
	if !slices.Equal(tanhSpec.Init(seed.Rand(1)), wantWeights) {
		t.Error("the initial weights are not those of the architecture")
	}
}

// Each network that the device returns must be separate, since a learner gives each different weights.
func TestRegisteredArchitectureRunsOnCPU(t *testing.T) {
	const threads = 3
	device := fixture.Must(nn.OpenDevice(nn.CPU, 0))
	nets := fixture.Must(device.Networks(tanhSpec, threads))
	if len(nets) != threads {
		t.Fatalf("got %d networks, want %d", len(nets), threads)
	}

	groups := []int{4, 1}
	var inputs, got, want [threads][]float32
	for i, net := range nets {
		weights, in := nn.Sample(tanhSpec, groups, seed.Rand(uint64(i)))
		fixture.Check(t, net.SetWeights(weights))
		inputs[i] = in
		got[i] = make([]float32, len(in)/tanhSpec.Inputs*tanhSpec.Outputs)
		want[i] = make([]float32, len(got[i]))

		direct := tanhArchitecture{}.Network(tanhSpec)
		fixture.Check(t, direct.SetWeights(weights))
		fixture.Check(t, direct.Forward(want[i], in, groups))
	}

	fixture.Check(t, parallel.For(threads, len(nets), func(_, i int) error {
		return nets[i].Forward(got[i], inputs[i], groups)
	}))
	for i := range nets {
		if !slices.Equal(got[i], want[i]) {
			t.Errorf("network %d gave %v, want %v", i, got[i], want[i])
		}
	}
}

func TestRegisteredArchitectureHasNoTrainer(t *testing.T) {
	_, err := cpu.Fastest().Trainer(tanhSpec, 1)
	checkSettingError(t, err, "network", "tanh has no gradient")
}

// The tests of package cuda check the same of that device, on a stand-in for the driver.
func TestGorgoniaRefusesRegisteredArchitecture(t *testing.T) {
	device := fixture.Must(nn.OpenDevice(nn.Gorgonia, 0))
	_, err := device.Networks(tanhSpec, 1)
	checkSettingError(t, err, "device", "tanh runs only on the CPU", "gorgonia")
	_, err = device.Trainer(tanhSpec, 1)
	checkSettingError(t, err, "device", "tanh runs only on the CPU", "gorgonia")
}

// A misspelt name must not select the built-in architecture.
func TestUnknownArchitectureIsRefused(t *testing.T) {
	spec := tanhSpec
	spec.Architecture = "thna"
	device := cpu.Fastest()
	net := device.Network(spec)
	_, networksErr := device.Networks(spec, 1)
	_, trainerErr := device.Trainer(spec, 1)

	for _, err := range []error{
		spec.Validate(),
		networksErr,
		trainerErr,
		net.SetWeights(make([]float32, spec.Size())),
		net.Forward(make([]float32, spec.Outputs), make([]float32, spec.Inputs), []int{1}),
	} {
		checkSettingError(t, err, "network", `no network "thna"`, "tanh")
	}
}

func TestRegisterArchitectureRefusesBadNames(t *testing.T) {
	for _, name := range []string{"tanh", "", "Capital"} {
		checkPanics(t, "registering the name "+name, func() {
			nn.RegisterArchitecture(name, tanhArchitecture{})
		})
	}
}
