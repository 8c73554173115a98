package cuda

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/allot-sched/allot/internal/dynlib"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

func open(t *testing.T) *Device {
	t.Helper()
	d, err := Open(0)
	if err != nil {
		if os.Getenv("ALLOT_CUDA_LIBRARY") != "" {
			t.Fatal(err)
		}
		t.Skip("no GPU: ", err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

// useHostDriver builds the stand-in for the driver, and makes Open load it. It
// returns a function that calls one of the stand-in's own functions.
func useHostDriver(t *testing.T) func(name, argument string) int {
	t.Helper()
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("running the kernels on the host needs g++ on Linux")
	}
	path := filepath.Join(t.TempDir(), "hostdriver.so")
	compile := exec.Command("g++", "-O1", "-std=c++17", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", path, "testdata/hostdriver.cpp")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("ALLOT_CUDA_LIBRARY", path)
	library := fixture.Must(dynlib.Open(path))
	return func(name, argument string) int {
		text := append([]byte(argument), 0)
		result, _, _ := purego.SyscallN(library.Symbol(name), uintptr(unsafe.Pointer(&text[0])))
		return int(int32(result))
	}
}

func TestGPU(t *testing.T) {
	d := open(t)
	nntest.Test(t, d)
	testPopulation(t, d)
	testWidest(t, d)
}

func TestKernelsOnHost(t *testing.T) {
	useHostDriver(t)
	d := open(t)
	nntest.Test(t, d)
	testPopulation(t, d)
	testWidest(t, d)
}

// testWidest runs the widest networks, within the 48 KiB of shared memory that every GPU has.
func testWidest(t *testing.T, d *Device) {
	for _, s := range []nn.Spec{
		{Inputs: 5, Width: nn.MaxWidth, Depth: 1, Outputs: 4, Pooled: true},
		{Inputs: 205, Width: nn.MaxWidth, Depth: 1, Outputs: 61},
	} {
		if err := d.Check(s); err != nil {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

// testPopulation runs networks with different weights at once.
func testPopulation(t *testing.T, d *Device) {
	s := nntest.Cases[0].Spec
	nets, err := d.Networks(s, 2)
	if err == nil {
		err = parallel.For(len(nets), 40, func(thread, task int) error {
			groups := []int{1 + task}
			weights, in := nn.Sample(s, groups, seed.Rand(uint64(task)))
			got, host := make([]float32, groups[0]*s.Outputs), cpu.Fastest().Network(s)
			want := slices.Clone(got)
			err := errors.Join(nets[thread].SetWeights(weights), nets[thread].Forward(got, in, groups), host.SetWeights(weights), host.Forward(want, in, groups))
			if distance := nn.Distance(got, want); !(distance < 1e-4) {
				t.Errorf("member %d is off by %g", task, distance)
			}
			return err
		})
	}
	if err != nil {
		t.Error(err)
	}
}

func TestFaultyDevicesAreRefusedAndReleased(t *testing.T) {
	host := useHostDriver(t)
	for fault, says := range map[string]string{
		"little-memory": "out of memory", "old-driver": "version 535",
		"forward": "outputs differ", "product": "gradients differ", "groupSum": "gradients differ", "adam": "differ",
	} {
		host("hostSetFault", fault)
		d, err := Open(0)
		if err == nil {
			err = errors.Join(d.Check(nntest.Cases[0].Spec), d.Close())
		}
		fixture.Refused(t, err, says)
		if held := host("hostHeld", ""); held != 0 {
			t.Errorf("with the fault %s, %d contexts, modules or buffers were not released", fault, held)
		}
	}
	host("hostSetFault", "")
	fixture.Check(t, fixture.Must(Open(6)).Close())
	if device := host("hostDevice", ""); device != 2 {
		t.Errorf("local rank 6 took GPU %d of 4", device)
	}
}

// Driver 535 belongs to CUDA 12.2, and loads PTX up to version 8.2.
func TestPTXLoadsOnDriver535(t *testing.T) {
	var major, minor int
	_, header, _ := strings.Cut(ptx, "\n.version ")
	if _, err := fmt.Sscanf(header, "%d.%d", &major, &minor); err != nil || major*100+minor > 802 {
		t.Errorf("the PTX has version %d.%d; generate it with NVRTC 12.2", major, minor)
	}
}

func TestPTXIsCurrent(t *testing.T) {
	source, err := os.ReadFile("kernels.cu")
	if err != nil {
		t.Skip(err)
	}
	if !strings.Contains(ptx, fmt.Sprintf("%x", sha256.Sum256(source))) {
		t.Error("kernels.cu has changed; run go generate")
	}
}
