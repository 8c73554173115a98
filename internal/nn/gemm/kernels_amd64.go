package gemm

import "golang.org/x/sys/cpu"

func vectorKernels() (kernels []Kernel) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	type tiles = []func(*tileArgs)
	narrow := panel{8, tiles{avx2r1c8, avx2r2c8, avx2r3c8, avx2r4c8, avx2r5c8, avx2r6c8, avx2r7c8, avx2r8c8}}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		kernels = append(kernels, Kernel{Name: "avx512", panels: []panel{
			{64, tiles{avx512r1c64, avx512r2c64}},
			{32, tiles{avx512r1c32, avx512r2c32, avx512r3c32, avx512r4c32, avx512r5c32, avx512r6c32, avx512r7c32, avx512r8c32}},
			narrow,
		}})
	}
	return append(kernels, Kernel{Name: "avx2", panels: []panel{
		{32, tiles{avx2r1c32, avx2r2c32}},
		{16, tiles{avx2r1c16, avx2r2c16, avx2r3c16, avx2r4c16, avx2r5c16, avx2r6c16}},
		narrow,
	}})
}
