package cuda

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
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
	"github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/internal/nn/nntest"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

var allPTX = map[string]string{"ampere": amperePTX, "volta": voltaPTX}

// openGPU returns the first GPU. It skips the test if there is none, unless a library was asked for by name.
func openGPU(t *testing.T, ptx string) *Device {
	t.Helper()
	d, err := open(0, ptx)
	if err != nil {
		if os.Getenv(libraryVariable) != "" {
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

// A hostDriver is a stand-in for the driver that runs the kernels on the CPU, and pretends to have four GPUs.
type hostDriver struct {
	lib dynlib.Library
}

// useHostDriver builds the stand-in for the driver, with any further flags of the compiler, and makes Open load it.
func useHostDriver(t *testing.T, flags ...string) hostDriver {
	t.Helper()
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("running the kernels on the host needs g++ on Linux")
	}
	path := filepath.Join(t.TempDir(), "hostdriver.so")
	flags = append(flags, "-O1", "-std=c++17", "-shared", "-fPIC", "-Wl,-Bsymbolic",
		"-o", path, "testdata/hostdriver.cpp")
	compile := exec.Command("g++", flags...)
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv(libraryVariable, path)
	return hostDriver{lib: fixture.Must(dynlib.Open(path))}
}

// setFault makes the stand-in imitate a fault, or none for "". The name of a kernel makes that kernel do nothing.
func (h hostDriver) setFault(fault string) {
	purego.SyscallN(h.lib.Symbol("hostSetFault"), uintptr(unsafe.Pointer(cString(fault))))
}

// resourcesHeld returns the number of contexts, modules and buffers that have not been released.
func (h hostDriver) resourcesHeld() int { return h.query("hostHeld") }

// lastGPU returns the number of the GPU that was opened last.
func (h hostDriver) lastGPU() int { return h.query("hostDevice") }

func (h hostDriver) query(function string) int {
	result, _, _ := purego.SyscallN(h.lib.Symbol(function))
	return int(int32(result))
}

// experiments/gpu-check.sh runs this first, to tell a missing GPU from a faulty kernel.
func TestGPUOpens(t *testing.T) {
	if name := openGPU(t, amperePTX).Name(); name == "" {
		t.Error("the GPU has no name")
	}
}

func TestGPU(t *testing.T) {
	for name, ptx := range allPTX {
		t.Run(name, func(t *testing.T) {
			d := openGPU(t, ptx)
			testDevice(t, d)
			testRandomShapes(t, d, 100)
			testLargeBatches(t, d)

			// On a small GPU, the blocks of a small batch are as tall as those of a large batch are here.
			d.multiprocessors = 2
			testDevice(t, d)
			testRandomShapes(t, d, 100)
		})
	}
}

func TestKernelsOnHost(t *testing.T) {
	useHostDriver(t)
	d := openGPU(t, voltaPTX)
	testDevice(t, d)
	testRandomShapes(t, d, 12)
}

// Tensor cores are slow to imitate, so only small networks run on them here.
func TestTensorCoresOnHost(t *testing.T) {
	useHostDriver(t, "-D__CUDA_ARCH__=800")
	d := openGPU(t, amperePTX)
	for _, c := range nntest.Cases[:3] {
		fixture.Check(t, d.checkGroups(c.Spec, c.Groups))
	}
}

func testDevice(t *testing.T, d *Device) {
	nntest.Test(t, d)
	testPopulation(t, d, nntest.Cases[0].Spec)
	testPopulation(t, d, nn.Spec{Inputs: 5, Width: 260, Depth: 1, Outputs: 2, Pooled: true})
	testWidest(t, d)
	testSeveralSteps(t, d)
	testRetries(t, d)
	testSeveralPieces(t, d)
	testTimings(t, d)
	testRefusesOtherArchitectures(t, d)
}

// testWidest runs the widest networks, which must fit in the shared memory that every GPU has.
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

// testSeveralSteps trains on batches that grow and shrink. Each step starts while the GPU is busy with the last.
func testSeveralSteps(t *testing.T, d *Device) {
	s := nn.Spec{Inputs: 7, Width: 20, Depth: 2, Outputs: 3, Pooled: true}
	train := func(device nn.Device) []float32 {
		trainer := fixture.Must(device.Trainer(s, 1))
		weights, _ := nn.Sample(s, nil, seed.Rand(1))
		fixture.Check(t, trainer.Load(nn.NewState(weights)))
		for step, groups := range [][]int{{30, 2}, {5}, {60, 60, 17}, {40, 1}} {
			_, in := nn.Sample(s, groups, seed.Rand(uint64(step)))
			fixture.Check(t, trainer.Step(in, groups, nn.HalfSquare, checkRate, nil))
		}
		var state nn.State
		fixture.Check(t, trainer.Save(&state))
		return state.Mean // This is the moving average of the gradients of all the steps.
	}
	fixture.Check(t, checkClose("averages of the gradient", train(d), train(cpu.Fastest()), gradientTolerance))
}

// testRetries checks that a batch is not disturbed by those that the same runners ran before it.
func testRetries(t *testing.T, d *Device) {
	c := nntest.Cases[1]
	onGPU := fixture.Must(newRunner(d, c.Spec))
	onCPU := fixture.Must(newRunner(cpu.Fastest(), c.Spec))
	for batch := range uint64(3) {
		fixture.Check(t, checkBatch(onGPU, onCPU, c.Groups, batch))
	}
}

// testSeveralPieces checks a batch whose inputs are too many to be sent at once.
func testSeveralPieces(t *testing.T, d *Device) {
	s := nn.Spec{Inputs: 500, Width: 3, Depth: 1, Outputs: 2}
	fixture.Check(t, d.checkGroups(s, []int{pieceWords/s.Inputs + 20}))
}

// testRandomShapes checks networks and batches whose sizes fall anywhere among the tiles, patches and blocks.
func testRandomShapes(t *testing.T, d *Device, count int) {
	rng := seed.Rand(1)
	upTo := func(most int) int { return 1 + rng.IntN(1+rng.IntN(most)) }
	for range count {
		s := nn.Spec{Inputs: upTo(100), Width: upTo(400), Depth: upTo(4), Outputs: upTo(300), Pooled: rng.IntN(3) > 0}
		groups := make([]int, upTo(20))
		for i := range groups {
			groups[i] = upTo(60)
		}
		if err := d.checkGroups(s, groups); err != nil {
			t.Errorf("%+v with the groups %v: %v", s, groups, err)
		}
	}
}

// testLargeBatches checks batches that fill the GPU, and the largest network.
func testLargeBatches(t *testing.T, d *Device) {
	groups := append(slices.Repeat([]int{64, 23}, 1500), 10000)
	for _, width := range []int{64, 256, 300} {
		s := nn.Spec{Inputs: 32, Width: width, Depth: 2, Outputs: 8, Pooled: true}
		if err := d.checkGroups(s, groups); err != nil {
			t.Errorf("width %d: %v", width, err)
		}
	}
	fixture.Check(t, d.Check(nn.Spec{Inputs: 50, Width: nn.MaxWidth, Depth: nn.MaxDepth, Outputs: 6, Pooled: true}))
}

// testPopulation runs networks at once, as the learners do, of which some have the same weights. Which of them
// meet in a batch is a matter of timing, so that must change no bit of their outputs.
func testPopulation(t *testing.T, d *Device, s nn.Spec) {
	const members = 40
	nets, err := d.Networks(s, 5)
	fixture.Check(t, err)
	forward := func(net nn.Network, member int) []float32 {
		weights, in := nn.Sample(s, []int{1 + member}, seed.Rand(uint64(member/8)))
		out, err := forwardOneGroup(net, s, weights, in)
		if err != nil {
			t.Error(err)
		}
		return out
	}

	var together [members][]float32
	fixture.Check(t, parallel.For(len(nets)/2, members, func(thread, member int) error {
		together[member] = forward(nets[thread], member)
		return nil
	}))
	for member, got := range together {
		want := forward(cpu.Fastest().Network(s), member)
		if distance := nn.Distance(got, want); math.IsNaN(distance) || distance >= 1e-4 {
			t.Errorf("member %d is off by %g", member, distance)
		}
		if !slices.Equal(got, forward(nets[0], member)) {
			t.Errorf("member %d has other outputs when it is alone", member)
		}
	}
}

func forwardOneGroup(net nn.Network, s nn.Spec, weights, in []float32) ([]float32, error) {
	rows := len(in) / s.Inputs
	out := make([]float32, rows*s.Outputs)
	if err := net.SetWeights(weights); err != nil {
		return out, err
	}
	return out, net.Forward(out, in, []int{rows})
}

// testTimings checks that the benchmark finds and runs the methods that replay a step.
func testTimings(t *testing.T, d *Device) {
	timings, err := bench.Network(d, nntest.Cases[1].Spec, bench.GroupRows, 0)
	fixture.Check(t, err)
	if len(timings) != 4 {
		t.Errorf("got the timings %v, want two with transfers and two without", timings)
	}
}

func testRefusesOtherArchitectures(t *testing.T, d *Device) {
	s := nntest.Cases[0].Spec
	s.Architecture = "attention"
	_, networksErr := d.Networks(s, 1)
	_, trainerErr := d.Trainer(s, 1)
	for _, err := range []error{networksErr, trainerErr, d.Check(s)} {
		fixture.Refused(t, err, "attention runs only on the CPU", "cuda")
	}
}

func TestFaultyDevicesAreRefusedAndReleased(t *testing.T) {
	host := useHostDriver(t)
	tests := []struct{ fault, says string }{
		{"little-memory", "out of memory"},
		{"old-driver", "version 535"},
		{"chain", "outputs differ"},
		{"pack", "outputs differ"},
		{"gradient", "gradients differ"},
		{"adam", "differ"},
	}
	for _, test := range tests {
		host.setFault(test.fault)
		d, err := Open(0)
		if err == nil {
			checkErr := d.Check(nntest.Cases[1].Spec)
			err = errors.Join(checkErr, d.Close())
		}
		fixture.Refused(t, err, test.says)
		if held := host.resourcesHeld(); held != 0 {
			t.Errorf("with the fault %s, %d contexts, modules or buffers were not released", test.fault, held)
		}
	}

	// Without a fault, the ranks take the GPUs in rotation.
	host.setFault("")
	d := fixture.Must(Open(6))
	fixture.Check(t, d.Close())
	if gpu := host.lastGPU(); gpu != 2 {
		t.Errorf("local rank 6 took GPU %d of 4, want GPU 2", gpu)
	}
}

func TestRetriesOfACheckHoldNoMoreMemory(t *testing.T) {
	host := useHostDriver(t)
	s := nntest.Cases[1].Spec
	heldAfterCheck := func(fault string) (int, error) {
		host.setFault(fault)
		d := fixture.Must(Open(0))
		defer func() { fixture.Check(t, d.Close()) }()
		err := d.Check(s)
		return host.resourcesHeld(), err
	}
	afterOneBatch, err := heldAfterCheck("")
	fixture.Check(t, err)
	afterAllBatches, err := heldAfterCheck("gradient")
	fixture.Refused(t, err, "gradients differ")
	if afterAllBatches != afterOneBatch {
		t.Errorf("the driver holds %d resources after %d batches, and %d after one",
			afterAllBatches, checkBatches, afterOneBatch)
	}
}

// Driver 535 belongs to CUDA 12.2, and loads PTX up to version 8.2.
func TestPTXLoadsOnDriver535(t *testing.T) {
	for name, ptx := range allPTX {
		var major, minor int
		_, version, _ := strings.Cut(ptx, "\n.version ")
		_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
		fixture.Check(t, err)
		if major > 8 || (major == 8 && minor > 2) {
			t.Errorf("%s has version %d.%d of PTX; generate it with NVRTC 12.2", name, major, minor)
		}
	}
}

func TestPTXIsCurrent(t *testing.T) {
	paths := fixture.Must(filepath.Glob("kernels/*"))
	if len(paths) == 0 {
		t.Skip("the test is run away from its source")
	}
	hash := sha256.New()
	for _, path := range paths {
		hash.Write(fixture.Must(os.ReadFile(path)))
	}
	for name, ptx := range allPTX {
		if !strings.Contains(ptx, fmt.Sprintf("%x", hash.Sum(nil))) {
			t.Errorf("the kernels have changed since %s was made; run go generate", name)
		}
	}
}
