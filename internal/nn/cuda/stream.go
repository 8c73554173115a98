package cuda

import "unsafe"

// A stream is a sequence of work for the GPU, which may overlap that of other streams. It owns the
// memory that it allocates. One goroutine may use it at a time, and only within a call of do.
type stream struct {
	driver
	device *Device
	handle uintptr

	// allocations maps the address of each live allocation to the name of the function that frees it.
	allocations map[uintptr]string
}

// newStream returns a stream. If the driver cannot make one, the stream's method do returns the error.
func (d *Device) newStream() *stream {
	const nonBlocking = 1
	s := &stream{driver: newDriver(d.setup.lib), device: d, allocations: map[uintptr]string{}}
	_ = s.do(func() { s.call("cuStreamCreate", uintptr(unsafe.Pointer(&s.handle)), nonBlocking) })

	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.streams = append(d.streams, s)
	return s
}

// do runs a function that uses the stream, and returns the stream's first error.
func (s *stream) do(calls func()) error {
	return s.inContext(s.device.context, calls)
}

// wait waits for all the work that the stream has been given.
func (s *stream) wait() {
	s.call("cuStreamSynchronize", s.handle)
}

// close frees the stream and its memory. It uses another driver, since its own may have failed.
func (s *stream) close(d *driver) {
	if s.handle == 0 {
		return
	}
	d.release("cuStreamSynchronize", s.handle)
	for address, function := range s.allocations {
		d.release(function, address)
	}
	d.release("cuStreamDestroy_v2", s.handle)
}

// A grid is the number of blocks that a kernel runs in each dimension.
type grid struct {
	x, y int
}

// launch starts a kernel, whose one parameter is the struct that args points to. It does not wait for the kernel.
func launch[Args any](s *stream, kernel uintptr, blocks grid, sharedTiles int, args *Args) {
	const noExtraOptions = 0
	s.call("cuLaunchKernel", kernel,
		uintptr(blocks.x), uintptr(blocks.y), 1,
		blockThreads, 1, 1,
		uintptr(sharedTiles*tileBytes),
		s.handle,
		uintptr(unsafe.Pointer(&args)), // The driver takes an array with a pointer to each parameter.
		noExtraOptions,
	)
}
