// Package cuda runs networks on an NVIDIA GPU. It loads the driver at run time and
// passes it embedded PTX, so a user needs no CUDA toolkit and the build needs no cgo.
//
// The kernels are in the folder kernels. They run only the built-in architecture.
package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/allot-sched/allot/internal/dynlib"
)

//go:generate go run -tags nvrtc ./gen

var (
	// amperePTX uses tensor cores, and runs on GPUs from Ampere on.
	//go:embed ampere.ptx
	amperePTX string

	// voltaPTX runs on older GPUs too.
	//go:embed volta.ptx
	voltaPTX string
)

// ampere is the major number of that generation's compute capability.
const ampere = 8

// libraryVariable is the environment variable that names a library to load in place of the driver.
const libraryVariable = "ALLOT_CUDA_LIBRARY"

// These are values of the driver's CUdevice_attribute and CUfunction_attribute.
const (
	deviceMultiprocessors = 16
	deviceMajorCapability = 75
	deviceSharedBytes     = 97
	kernelSharedBytes     = 8
)

// maxSharedTiles limits a block's shared memory, so that a large multiprocessor holds two blocks.
const maxSharedTiles = 100

// A Device is one GPU.
type Device struct {
	setup driver // Only Open and Close use this driver. All other calls go through a stream.

	name            string
	multiprocessors int
	sharedTiles     int // A block may have this many tiles of shared memory.

	// These are the driver's handles. The context and the module are 0 until they exist.
	handle  int32
	context uintptr
	module  uintptr
	kernels kernels

	mutex   sync.Mutex // The mutex guards the streams and queues, which Close must end.
	streams []*stream
	queues  []*queue
}

// kernels holds the driver's handle of each kernel.
type kernels struct {
	chain    uintptr
	gradient uintptr
	adam     uintptr
	pack     uintptr
}

// Open returns the GPU for a process. The local rank counts the processes on one
// machine from 0, and the processes take the machine's GPUs in rotation.
func Open(localRank int) (*Device, error) {
	return open(localRank, amperePTX)
}

// open is like Open, and gives a GPU from Ampere on the PTX that is passed.
func open(localRank int, ptx string) (*Device, error) {
	name := libraryName()
	lib, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("the NVIDIA driver, %s, cannot be loaded", name)
	}
	d := &Device{setup: newDriver(lib)}
	d.selectGPU(localRank)
	if d.attribute(deviceMajorCapability) < ampere {
		ptx = voltaPTX
	}
	d.setup.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&d.context)), uintptr(d.handle))
	if err := d.setup.inContext(d.context, func() { d.loadKernels(ptx) }); err != nil {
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

// selectGPU initialises the driver, and sets the fields that describe the GPU.
func (d *Device) selectGPU(localRank int) {
	d.setup.call("cuInit", 0)

	var count int32
	d.setup.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	ordinal := localRank % max(int(count), 1)
	d.setup.call("cuDeviceGet", uintptr(unsafe.Pointer(&d.handle)), uintptr(ordinal))

	var name [256]byte // The driver is not offered the last byte, so the name always ends in NUL.
	d.setup.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(d.handle))
	d.name = goString(&name[0])
	d.multiprocessors = d.attribute(deviceMultiprocessors)
	d.sharedTiles = min(d.attribute(deviceSharedBytes)/tileBytes, maxSharedTiles)
}

func (d *Device) attribute(which uintptr) int {
	var value int32
	d.setup.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), which, uintptr(d.handle))
	return int(value)
}

// loadKernels has the driver compile the PTX for this GPU, and sets d.kernels.
func (d *Device) loadKernels(ptx string) {
	d.setup.call("cuModuleLoadData", uintptr(unsafe.Pointer(&d.module)), uintptr(unsafe.Pointer(cString(ptx))))
	d.kernels = kernels{
		chain:    d.findKernel("chain"),
		gradient: d.findKernel("gradient"),
		adam:     d.findKernel("adam"),
		pack:     d.findKernel("pack"),
	}
	d.setup.call("cuFuncSetAttribute", d.kernels.chain, kernelSharedBytes, uintptr(d.sharedTiles*tileBytes))
}

func (d *Device) findKernel(name string) uintptr {
	var kernel uintptr
	d.setup.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&kernel)), d.module,
		uintptr(unsafe.Pointer(cString(name))))
	return kernel
}

// Name implements [nn.Device].
func (d *Device) Name() string { return "cuda/" + d.name }

// Close implements [nn.Device]. It does not repeat an error that an earlier call has returned.
func (d *Device) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, q := range d.queues {
		q.stop()
	}
	if d.context == 0 {
		return nil
	}

	alreadyReported := d.setup.err != nil
	d.setup.err = nil
	err := d.setup.inContext(d.context, func() {
		for _, s := range d.streams {
			alreadyReported = alreadyReported || s.err != nil
			s.close(&d.setup)
		}
		if d.module != 0 {
			d.setup.release("cuModuleUnload", d.module)
		}
		d.setup.release("cuDevicePrimaryCtxRelease_v2", uintptr(d.handle))
	})
	if alreadyReported {
		return nil
	}
	return err
}
