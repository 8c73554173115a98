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

	"github.com/allot-sched/allot/internal/nn"
	"github.com/allot-sched/allot/internal/nn/cpu"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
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

// useHostDriver builds the stand-in for the driver, and makes Open load it.
func useHostDriver(t *testing.T, flags ...string) {
	t.Helper()
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("running the kernels on the host needs g++ on Linux")
	}
	library := filepath.Join(t.TempDir(), "hostdriver.so")
	if out, err := exec.Command("g++", append(flags, "-O1", "-std=c++17", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library, "testdata/hostdriver.cpp")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("ALLOT_CUDA_LIBRARY", library)
}

func TestGPU(t *testing.T) {
	d := open(t)
	nntest.Test(t, d)
	testPopulation(t, d)
}

func TestKernelsOnHost(t *testing.T) {
	useHostDriver(t)
	d := open(t)
	nntest.Test(t, d)
	testPopulation(t, d)
	if err := d.Check(nn.Spec{Inputs: 5, Width: nn.MaxWidth, Depth: 1, Outputs: 4, Pooled: true}); err != nil {
		t.Error("at the widest: ", err)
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

func TestFaultyDevices(t *testing.T) {
	for fault, want := range map[string]string{"-DLITTLE_MEMORY": "out of memory", "-DWRONG_RESULTS": "not trusted"} {
		t.Run(fault, func(t *testing.T) {
			useHostDriver(t, fault)
			if err := open(t).Check(nntest.Cases[0].Spec); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error that says %q", err, want)
			}
		})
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
