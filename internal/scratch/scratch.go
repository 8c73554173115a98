// Package scratch reuses the memory of slices in loops that must not allocate.
package scratch

// Grow returns a slice of length n whose contents are unspecified. It reuses the memory of
// buffer if that is large enough, and otherwise allocates half as much again as it needs.
func Grow[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, n+n/2)
	}
	return buffer[:n]
}
