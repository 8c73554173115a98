// Package cuda runs networks on an NVIDIA GPU. It loads the driver at run time
// and hands it embedded PTX, so a user needs no toolkit and the binary no cgo.
package cuda

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/allot-sched/allot/internal/dynlib"
	"github.com/allot-sched/allot/internal/nn"
	"github.com/allot-sched/allot/internal/nn/cpu"
	"github.com/allot-sched/allot/internal/seed"
)

//go:generate go run -tags nvrtc ./gen

//go:embed kernels.ptx
var ptx string

// A Device is one GPU.
type Device struct {
	driver
	thread          dynlib.Thread
	name            string
	ordinal         int32
	module          uintptr
	kernels         struct{ forward, product, groupSum, adam uintptr }
	sharedAvailable int // bytes, to the forward kernel
}

// Open returns a GPU: the one that a rank has among those of its machine.
func Open(rank int) (*Device, error) {
	name := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		name = "nvcuda.dll"
	}
	name = cmp.Or(os.Getenv("ALLOT_CUDA_LIBRARY"), name)
	lib, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("the NVIDIA driver, %s, cannot be loaded", name)
	}
	d := &Device{driver: driver{lib: lib, functions: map[string]uintptr{}, owned: map[uintptr]string{}}, thread: dynlib.NewThread(), sharedAvailable: defaultSharedMemory}
	if err := d.do(func() { d.start(rank) }); err != nil {
		close(d.thread)
		return nil, err
	}
	return d, nil
}

// do runs calls of the driver on its thread.
func (d *Device) do(calls func()) error {
	return d.thread.Do(func() error {
		calls()
		return d.err
	})
}

func (d *Device) start(rank int) {
	var count int32
	var context uintptr
	var name [256]byte
	d.call("cuInit", 0)
	d.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	d.call("cuDeviceGet", uintptr(unsafe.Pointer(&d.ordinal)), uintptr(rank%max(int(count), 1)))
	d.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(d.ordinal))
	d.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(d.ordinal))
	d.call("cuCtxSetCurrent", context)
	d.call("cuModuleLoadData", uintptr(unsafe.Pointer(&d.module)), uintptr(unsafe.Pointer(&append([]byte(ptx), 0)[0])))
	k := &d.kernels
	for name, kernel := range map[string]*uintptr{"forward": &k.forward, "product": &k.product, "groupSum": &k.groupSum, "adam": &k.adam} {
		d.call("cuModuleGetFunction", uintptr(unsafe.Pointer(kernel)), d.module, uintptr(unsafe.Pointer(&append([]byte(name), 0)[0])))
	}
	d.name = cString(&name[0])
}

// Name implements [nn.Device].
func (d *Device) Name() string { return "cuda/" + d.name }

// Close implements [nn.Device]. An error that a call has returned is not returned again.
func (d *Device) Close() error {
	defer close(d.thread)
	return d.thread.Do(func() error {
		failed := d.err != nil
		d.err = nil
		for address := range d.owned {
			d.free(address)
		}
		d.call("cuModuleUnload", d.module)
		if d.call("cuDevicePrimaryCtxRelease_v2", uintptr(d.ordinal)); failed {
			return nil
		}
		return d.err
	})
}

// Check runs one batch of a network here and on the CPU, and reports if they differ.
func (d *Device) Check(s nn.Spec) error {
	groups := []int{1, 7, 70}
	weights, in := nn.Sample(s, groups, seed.Rand(1))
	got, want := make([]float32, len(in)/s.Inputs*s.Outputs), make([]float32, len(in)/s.Inputs*s.Outputs)
	gpu, host := d.newQueue(s).network(), cpu.Fastest().Network(s)
	if err := cmp.Or(gpu.SetWeights(weights), gpu.Forward(got, in, groups), host.SetWeights(weights), host.Forward(want, in, groups)); err != nil {
		return err
	}
	if distance := nn.Distance(got, want); !(distance < 1e-3) {
		return fmt.Errorf("its outputs differ from the CPU's by %.2g, so it is not trusted", distance)
	}
	return nil
}
