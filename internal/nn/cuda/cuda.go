// Package cuda runs networks on an NVIDIA GPU. It loads the driver at run time and
// passes it embedded PTX, so a user needs no CUDA toolkit and the build needs no cgo.
//
// The kernels are in kernels.cu. They run only the built-in architecture.
package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/allot-sched/allot/internal/dynlib"
)

//go:generate go run -tags nvrtc ./gen

//go:embed kernels.ptx
var ptx string

// libraryVariable is the environment variable that names a library to load in place of the driver.
const libraryVariable = "ALLOT_CUDA_LIBRARY"

// A Device is one GPU.
type Device struct {
	// The driver keeps its context for one thread, so only that thread may use the driver.
	driver
	thread dynlib.Thread

	name       string
	handle     int32   // This value is the driver's CUdevice.
	hasContext bool    // Close must release the GPU's primary context if this is set.
	module     uintptr // This value is the driver's CUmodule for the PTX, or 0.
	kernels    kernels
}

// kernels holds the driver's handle of each kernel in kernels.cu.
type kernels struct {
	forward  uintptr
	product  uintptr
	groupSum uintptr
	adam     uintptr
}

// Open returns the GPU for a process. The local rank counts the processes on one
// machine from 0, and the processes take the machine's GPUs in rotation.
func Open(localRank int) (*Device, error) {
	name := libraryName()
	lib, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("the NVIDIA driver, %s, cannot be loaded", name)
	}
	d := &Device{driver: newDriver(lib), thread: dynlib.NewThread()}
	err = d.do(func() {
		d.selectGPU(localRank)
		d.createContext()
		d.loadKernels()
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func libraryName() string {
	if name := os.Getenv(libraryVariable); name != "" {
		return name
	}
	if runtime.GOOS == "windows" {
		return "nvcuda.dll"
	}
	return "libcuda.so.1"
}

// do runs a function that calls the driver on the driver's thread, and returns the driver's first error.
func (d *Device) do(calls func()) error {
	return d.thread.Do(func() error {
		calls()
		return d.err
	})
}

// selectGPU initialises the driver, and sets d.handle and d.name.
func (d *Device) selectGPU(localRank int) {
	d.call("cuInit", 0)

	var count int32
	d.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	ordinal := localRank % max(int(count), 1)
	d.call("cuDeviceGet", uintptr(unsafe.Pointer(&d.handle)), uintptr(ordinal))

	var name [256]byte // The driver is not offered the last byte, so the name always ends in NUL.
	d.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(d.handle))
	d.name = goString(&name[0])
}

// createContext makes the GPU's primary context the current context of this thread.
func (d *Device) createContext() {
	var context uintptr
	d.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(d.handle))
	d.hasContext = d.err == nil
	d.call("cuCtxSetCurrent", context)
}

// loadKernels has the driver compile the PTX for this GPU, and sets d.kernels.
func (d *Device) loadKernels() {
	d.call("cuModuleLoadData", uintptr(unsafe.Pointer(&d.module)), uintptr(unsafe.Pointer(cString(ptx))))
	d.kernels = kernels{
		forward:  d.findKernel("forward"),
		product:  d.findKernel("product"),
		groupSum: d.findKernel("groupSum"),
		adam:     d.findKernel("adam"),
	}
}

func (d *Device) findKernel(name string) uintptr {
	var kernel uintptr
	d.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&kernel)), d.module, uintptr(unsafe.Pointer(cString(name))))
	return kernel
}

// Name implements [nn.Device].
func (d *Device) Name() string { return "cuda/" + d.name }

// Close implements [nn.Device]. It does not repeat an error that an earlier call has returned.
func (d *Device) Close() error {
	defer close(d.thread)
	return d.thread.Do(func() error {
		alreadyReported := d.err != nil
		for address := range d.allocations {
			d.free(address)
		}
		if d.module != 0 {
			d.release("cuModuleUnload", d.module)
		}
		if d.hasContext {
			d.release("cuDevicePrimaryCtxRelease_v2", uintptr(d.handle))
		}
		if alreadyReported {
			return nil
		}
		return d.err
	})
}
