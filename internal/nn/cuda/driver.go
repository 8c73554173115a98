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

// A driver calls libcuda, on the thread that owns the context. It keeps its first
// error and then does nothing, as the GPU itself would after most.
type driver struct {
	lib       dynlib.Library
	functions map[string]uintptr
	err       error
	owned     map[uintptr]string // memory, and the function that frees it
}

// Codes of the driver API.
const (
	outOfMemory    = 2
	unsupportedPTX = 222
)

const (
	sharedMemory = 48 << 10 // Every GPU gives a block this many bytes.
	blockThreads = 256
)

//go:uintptrescapes
func (d *driver) call(name string, args ...uintptr) {
	if d.err != nil {
		return
	}
	if d.functions[name] == 0 {
		if d.functions[name] = d.lib.Symbol(name); d.functions[name] == 0 {
			d.err = fmt.Errorf("the NVIDIA driver has no %s; upgrade it", name)
			return
		}
	}
	switch status, _, _ := purego.SyscallN(d.functions[name], args...); int32(status) {
	case 0:
	case outOfMemory:
		d.err = fmt.Errorf("%w; lower `width`, `depth` or `threads`, or set `device: cpu`", ErrOutOfMemory)
	case unsupportedPTX:
		d.err = errors.New("the NVIDIA driver is older than CUDA 12.2; upgrade it to version 535 or later")
	default:
		var text *byte
		if describe := d.lib.Symbol("cuGetErrorString"); describe != 0 {
			purego.SyscallN(describe, status, uintptr(unsafe.Pointer(&text)))
		}
		d.err = fmt.Errorf("%s failed with error %d: %s", name, int32(status), cString(text))
	}
}

// release makes a call that gives something back, even after an error.
//
//go:uintptrescapes
func (d *driver) release(name string, args ...uintptr) {
	earlier := d.err
	d.err = nil
	d.call(name, args...)
	d.err = cmp.Or(earlier, d.err)
}

func cString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// A buffer is memory on the device.
type buffer struct {
	address uintptr
	bytes   int
}

// at returns the address of a float32 in the buffer.
func (b buffer) at(i int) uintptr { return b.address + 4*uintptr(i) }

func (d *driver) free(address uintptr) {
	if name, ok := d.owned[address]; ok {
		d.release(name, address)
		delete(d.owned, address)
	}
}

// reserve makes a buffer hold at least so many 4-byte words, without keeping its contents.
func (d *driver) reserve(b *buffer, words int) {
	if 4*words > b.bytes {
		d.free(b.address)
		*b = buffer{bytes: max(4*words, b.bytes+b.bytes/2) &^ 3}
		if d.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.address)), uintptr(b.bytes)); d.err == nil {
			d.owned[b.address] = "cuMemFree_v2"
		}
	}
}

// pin is like reserve for host memory that the GPU can copy at full speed. It returns nil after an error.
func (d *driver) pin(old []float32, words int) []float32 {
	if words <= cap(old) {
		return old[:words]
	}
	d.free(uintptr(unsafe.Pointer(unsafe.SliceData(old))))
	var p *float32
	if d.call("cuMemAllocHost_v2", uintptr(unsafe.Pointer(&p)), uintptr(8*words)); d.err != nil {
		return nil
	}
	d.owned[uintptr(unsafe.Pointer(p))] = "cuMemFreeHost"
	return unsafe.Slice(p, 2*words)[:words]
}

func upload[T any](d *driver, b *buffer, data []T) {
	bytes := len(data) * int(unsafe.Sizeof(data[0]))
	d.reserve(b, bytes/4)
	d.call("cuMemcpyHtoD_v2", b.address, uintptr(unsafe.Pointer(&data[0])), uintptr(bytes))
}

// download waits for the kernels that were launched.
func (d *driver) download(data []float32, b buffer) {
	d.call("cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(unsafe.SliceData(data))), b.address, 4*uintptr(len(data)))
}

func launch[Args any](d *driver, kernel uintptr, grid [3]int, sharedBytes int, args *Args) {
	d.call("cuLaunchKernel", kernel, uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), blockThreads, 1, 1,
		uintptr(sharedBytes), 0, uintptr(unsafe.Pointer(&args)), 0)
}
