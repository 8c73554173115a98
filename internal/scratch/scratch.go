// Package scratch reuses the memory of slices in loops that must not allocate.
package scratch

import "unsafe"

// Grow returns a slice of length n whose contents are unspecified. It reuses the memory of
// buffer if that is large enough, and otherwise allocates half as much again as it needs.
func Grow[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, n+n/2)
	}
	return buffer[:n]
}

// View returns the memory of a slice as a slice of another type, with no copy. Neither type may hold pointers.
func View[To, From any](s []From) []To {
	var from From
	var to To
	length := len(s) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), length)
}
