// Package scratch reuses the memory of slices in loops that must not allocate.
package scratch

// Grow returns buffer with length n. Its contents are unspecified.
func Grow[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, n+n/2)
	}
	return buffer[:n]
}
