package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/allot-sched/allot/internal/dynlib"
)

// ErrOutOfMemory is wrapped by the error for a network or batch that the GPU cannot hold.
var ErrOutOfMemory = errors.New("the GPU is out of memory")

// These are the values of the driver's CUresult that get special treatment.
const (
	statusSuccess        = 0
	statusOutOfMemory    = 2
	statusUnsupportedPTX = 222
)

// A driver calls the functions of libcuda. It records the first error and skips all
// later calls, so a caller can make a series of calls and check the error once. Most
// errors leave the GPU's context unusable in any case.
type driver struct {
	lib       dynlib.Library
	functions map[string]uintptr // This map caches the address of each function that has been called.
	err       error
}

func newDriver(lib dynlib.Library) driver {
	return driver{lib: lib, functions: map[string]uintptr{}}
}

// call calls a function of the driver, unless an earlier call has failed. A Go pointer
// must be converted to a uintptr within the argument list, which keeps its target alive
// and in place during the call.
//
//go:uintptrescapes
func (d *driver) call(name string, args ...uintptr) {
	if d.err != nil {
		return
	}
	function, ok := d.functions[name]
	if !ok {
		function = d.lib.Symbol(name)
		d.functions[name] = function
	}
	if function == 0 {
		d.err = fmt.Errorf("the NVIDIA driver has no %s; upgrade it", name)
		return
	}
	status, _, _ := purego.SyscallN(function, args...)
	d.err = d.errorOf(name, int32(status))
}

// inContext makes some calls with a context as the current one, and returns the driver's first error.
// The driver keeps the current context for each thread of the operating system.
func (d *driver) inContext(context uintptr, calls func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d.call("cuCtxSetCurrent", context)
	calls()
	return d.err
}

// errorOf returns the error for the status that the named function returned, or nil for success.
func (d *driver) errorOf(name string, status int32) error {
	switch status {
	case statusSuccess:
		return nil
	case statusOutOfMemory:
		return fmt.Errorf("%w; lower `width`, `depth` or `threads`, or set `device: cpu`", ErrOutOfMemory)
	case statusUnsupportedPTX:
		return errors.New("the NVIDIA driver is older than CUDA 12.2; upgrade it to version 535 or later")
	}
	var description *byte
	if describe := d.lib.Symbol("cuGetErrorString"); describe != 0 {
		purego.SyscallN(describe, uintptr(status), uintptr(unsafe.Pointer(&description)))
	}
	return fmt.Errorf("%s failed with error %d: %s", name, status, goString(description))
}

// release is like call, but makes the call even after an error. It is for functions that free a resource.
//
//go:uintptrescapes
func (d *driver) release(name string, args ...uintptr) {
	earlier := d.err
	d.err = nil
	d.call(name, args...)
	d.err = cmp.Or(earlier, d.err)
}

// cString returns a copy of s that ends in NUL.
func cString(s string) *byte {
	terminated := append([]byte(s), 0)
	return &terminated[0]
}

// goString returns the text of a string that ends in NUL, or "" for a nil pointer.
func goString(p *byte) string {
	if p == nil {
		return ""
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// divideUp returns n/size, rounded up.
func divideUp(n, size int) int {
	return (n + size - 1) / size
}
