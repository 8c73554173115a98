// Package cuda runs networks on an NVIDIA GPU. It loads the driver at run time
// and hands it embedded PTX, so a user needs no toolkit and the binary no cgo.
package cuda

import (
	"cmp"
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

// A Device is one GPU.
type Device struct {
	driver
	thread     dynlib.Thread
	name       string
	ordinal    int32
	module     uintptr
	kernels    struct{ forward, product, groupSum, adam uintptr }
	hasContext bool
}

// Open returns a GPU. The processes of one machine share its GPUs out by their local ranks, counted from 0.
func Open(localRank int) (*Device, error) {
	name := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		name = "nvcuda.dll"
	}
	name = cmp.Or(os.Getenv("ALLOT_CUDA_LIBRARY"), name)
	lib, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("the NVIDIA driver, %s, cannot be loaded", name)
	}
	d := &Device{driver: driver{lib: lib, functions: map[string]uintptr{}, owned: map[uintptr]string{}}, thread: dynlib.NewThread()}
	if err := d.do(func() { d.start(localRank) }); err != nil {
		return nil, errors.Join(err, d.Close())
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

func (d *Device) start(localRank int) {
	var count int32
	var context uintptr
	var name [256]byte
	d.call("cuInit", 0)
	d.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	d.call("cuDeviceGet", uintptr(unsafe.Pointer(&d.ordinal)), uintptr(localRank%max(int(count), 1)))
	d.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(d.ordinal))
	d.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(d.ordinal))
	d.hasContext = d.err == nil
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
		reported := d.err != nil
		for address := range d.owned {
			d.free(address)
		}
		if d.module != 0 {
			d.release("cuModuleUnload", d.module)
		}
		if d.hasContext {
			d.release("cuDevicePrimaryCtxRelease_v2", uintptr(d.ordinal))
		}
		if reported {
			return nil
		}
		return d.err
	})
}
