//go:build !amd64

package gemm

// vectorKernels returns no kernels, since there is assembly only for amd64.
func vectorKernels() []Kernel { return nil }
