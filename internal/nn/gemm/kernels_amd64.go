package gemm

import "golang.org/x/sys/cpu"

// The name of an assembly function gives its instruction set and the size of its tile.
// For example, avx2r3c16 uses AVX2 to compute 3 rows of 16 columns.
var (
	avx2Cols8 = newPanel(8, avx2r1c8, avx2r2c8, avx2r3c8, avx2r4c8, avx2r5c8, avx2r6c8, avx2r7c8, avx2r8c8)

	avx2Cols16 = newPanel(16, avx2r1c16, avx2r2c16, avx2r3c16, avx2r4c16, avx2r5c16, avx2r6c16)

	avx2Cols32 = newPanel(32, avx2r1c32, avx2r2c32)

	avx512Cols32 = newPanel(32,
		avx512r1c32, avx512r2c32, avx512r3c32, avx512r4c32, avx512r5c32, avx512r6c32, avx512r7c32, avx512r8c32)

	avx512Cols64 = newPanel(64, avx512r1c64, avx512r2c64)
)

func newPanel(cols int, tiles ...func(*tileArgs)) panel {
	return panel{cols: cols, tiles: tiles}
}

// vectorKernels returns the assembly kernels that this processor can run, the fastest first.
func vectorKernels() []Kernel {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	var kernels []Kernel
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		kernels = append(kernels, Kernel{Name: "avx512", panels: []panel{avx512Cols64, avx512Cols32, avx2Cols8}})
	}
	return append(kernels, Kernel{Name: "avx2", panels: []panel{avx2Cols32, avx2Cols16, avx2Cols8}})
}
