package cuda

import "unsafe"

// wordBytes is the size of a word, which holds a float32 or an int32.
const wordBytes = 4

// A buffer is memory on the GPU. The zero buffer is empty, and a kernel sees it as a null pointer.
type buffer struct {
	address uintptr
	words   int
}

// at returns the address of word i of the buffer.
func (b buffer) at(i int) uintptr {
	return b.address + wordBytes*uintptr(i)
}

// free frees an allocation on the GPU or the host. It ignores an address that is not that of an allocation.
func (d *driver) free(address uintptr) {
	if function, ok := d.allocations[address]; ok {
		d.release(function, address)
		delete(d.allocations, address)
	}
}

// reserve makes a buffer hold at least a number of words. A buffer that must grow loses
// its contents, and grows by at least half so that it seldom has to grow again.
func (d *driver) reserve(b *buffer, words int) {
	if words <= b.words {
		return
	}
	d.free(b.address)
	*b = buffer{words: max(words, b.words+b.words/2)}
	d.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.address)), uintptr(wordBytes*b.words))
	if d.err == nil {
		d.allocations[b.address] = "cuMemFree_v2"
	}
}

// reservePinned returns a slice of page-locked host memory, which the GPU copies at full
// speed. It reuses old if that is large enough, and otherwise frees old. It returns nil
// if it cannot allocate.
func (d *driver) reservePinned(old []float32, words int) []float32 {
	if words <= cap(old) {
		return old[:words]
	}
	d.free(uintptr(unsafe.Pointer(unsafe.SliceData(old))))

	capacity := 2 * words
	var memory *float32
	d.call("cuMemAllocHost_v2", uintptr(unsafe.Pointer(&memory)), uintptr(wordBytes*capacity))
	if d.err != nil {
		return nil
	}
	d.allocations[uintptr(unsafe.Pointer(memory))] = "cuMemFreeHost"
	return unsafe.Slice(memory, capacity)[:words]
}

// upload copies data, which must not be empty, to a buffer. It grows the buffer if necessary.
func upload[T any](d *driver, dst *buffer, data []T) {
	bytes := len(data) * int(unsafe.Sizeof(data[0]))
	d.reserve(dst, bytes/wordBytes)
	d.call("cuMemcpyHtoD_v2", dst.address, uintptr(unsafe.Pointer(&data[0])), uintptr(bytes))
}

// download waits for the kernels that have been launched, and then fills dst from a buffer.
func (d *driver) download(dst []float32, src buffer) {
	d.call("cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(unsafe.SliceData(dst))), src.address, uintptr(wordBytes*len(dst)))
}
