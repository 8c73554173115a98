package cuda

import (
	"cmp"
	"errors"
	"fmt"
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

const (
	// maxSharedBytes is the amount of shared memory that every GPU allows a block.
	maxSharedBytes = 48 << 10

	// blockThreads is the number of threads in a block. It equals THREADS in kernels.cu.
	blockThreads = 256
)

// A driver calls the functions of libcuda. It records the first error and skips all
// later calls, so a caller can make a series of calls and check the error once. Most
// errors leave the GPU's context unusable in any case.
type driver struct {
	lib       dynlib.Library
	functions map[string]uintptr // This map caches the address of each function that has been called.
	err       error

	// allocations maps the address of each live allocation to the name of the function that frees it.
	allocations map[uintptr]string
}

func newDriver(lib dynlib.Library) driver {
	return driver{lib: lib, functions: map[string]uintptr{}, allocations: map[uintptr]string{}}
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

// A grid is the number of blocks that a kernel runs in each dimension.
type grid struct {
	x, y, z int
}

// linearGrid returns a grid of one dimension.
func linearGrid(blocks int) grid {
	return grid{x: blocks, y: 1, z: 1}
}

// launch starts a kernel, whose one parameter is the struct that args points to. It does not wait for the kernel.
func launch[Args any](d *driver, kernel uintptr, blocks grid, sharedBytes int, args *Args) {
	const (
		defaultStream  = 0
		noExtraOptions = 0
	)
	d.call("cuLaunchKernel", kernel,
		uintptr(blocks.x), uintptr(blocks.y), uintptr(blocks.z),
		blockThreads, 1, 1,
		uintptr(sharedBytes),
		defaultStream,
		uintptr(unsafe.Pointer(&args)), // The driver takes an array with a pointer to each parameter.
		noExtraOptions,
	)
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
