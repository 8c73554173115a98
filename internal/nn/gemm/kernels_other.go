//go:build !amd64

package gemm

func vectorKernels() []Kernel { return nil }
