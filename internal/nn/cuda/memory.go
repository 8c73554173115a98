package cuda

import "unsafe"

const (
	wordBytes = 4 // A word holds a float32 or an int32.
	tileBytes = wordBytes * tileWords
)

// A buffer is memory on the GPU. The zero buffer is empty, and a kernel sees it as a null pointer.
type buffer struct {
	address uintptr
	words   int
}

// at returns the address of word i of the buffer.
func (b buffer) at(i int) uintptr {
	return b.address + wordBytes*uintptr(i)
}

// free frees an allocation on the GPU or the host, once no work can need it. It ignores other addresses.
func (s *stream) free(address uintptr) {
	if function, ok := s.allocations[address]; ok {
		s.wait()
		s.release(function, address)
		delete(s.allocations, address)
	}
}

// reserve makes a buffer hold at least a number of words, and returns its address. A buffer that
// must grow loses its contents, and at least doubles, since the whole GPU stops for an allocation.
func (s *stream) reserve(b *buffer, words int) uintptr {
	if words > b.words {
		s.free(b.address)
		*b = buffer{words: max(words, 2*b.words)}
		s.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.address)), uintptr(wordBytes*b.words))
		if s.err == nil {
			s.allocations[b.address] = "cuMemFree_v2"
		}
	}
	return b.address
}

// A mirror is a buffer and its copy in page-locked host memory, which the GPU copies while the CPU does other work.
type mirror struct {
	buffer
	host []float32
}

// resize gives a mirror a number of words, and loses its contents. After an error its host memory is empty.
func (s *stream) resize(m *mirror, words int) {
	s.reserve(&m.buffer, words)
	if words > cap(m.host) {
		s.free(addressOf(m.host))
		var memory *float32
		s.call("cuMemAllocHost_v2", uintptr(unsafe.Pointer(&memory)), uintptr(wordBytes*m.words))
		if s.err != nil {
			m.host = nil
			return
		}
		m.host = unsafe.Slice(memory, m.words)
		s.allocations[addressOf(m.host)] = "cuMemFreeHost"
	}
	m.host = m.host[:words]
}

// addressOf returns the address of page-locked memory, which never moves.
func addressOf(host []float32) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(host)))
}

// push begins to copy a range of a mirror's words to the GPU. They must not change before the next wait.
func (s *stream) push(m *mirror, first, end int) {
	if first < end {
		s.call("cuMemcpyHtoDAsync_v2", m.at(first), addressOf(m.host[first:]), uintptr(wordBytes*(end-first)), s.handle)
	}
}

// upload copies data to the GPU, and waits.
func (s *stream) upload(dst uintptr, data []float32) {
	s.call("cuMemcpyHtoDAsync_v2", dst, uintptr(unsafe.Pointer(&data[0])), uintptr(wordBytes*len(data)), s.handle)
	s.wait()
}

// download fills dst from the GPU, once the stream's earlier work is done.
func (s *stream) download(dst []float32, src uintptr) {
	s.call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(unsafe.SliceData(dst))), src,
		uintptr(wordBytes*len(dst)), s.handle)
	s.wait()
}

// pieceWords is the size of the pieces in which a parcel is sent. The GPU copies one while the CPU fills the next.
const pieceWords = 1 << 18

// A parcel takes several arrays to the GPU together, since each copy takes a few microseconds however small it is.
type parcel struct {
	mirror
	filled, sent int
}

// begin empties a parcel, and makes room for exactly the words that will be added.
func (s *stream) begin(p *parcel, words int) {
	s.resize(&p.mirror, words)
	p.filled, p.sent = 0, 0
}

// add appends words to a parcel, and returns the address that they will have. The last words send the parcel.
func (s *stream) add(p *parcel, words []float32) uintptr {
	address := p.at(p.filled)
	for len(words) > 0 && s.err == nil {
		n := copy(p.host[p.filled:], words[:min(len(words), pieceWords)])
		words = words[n:]
		p.filled += n
		if p.filled-p.sent >= pieceWords || p.filled == len(p.host) {
			s.push(&p.mirror, p.sent, p.filled)
			p.sent = p.filled
		}
	}
	return address
}
