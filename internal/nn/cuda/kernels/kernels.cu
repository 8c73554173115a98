// The CUDA kernels of package cuda. They use no atomics, so their results are repeatable. Each
// takes one struct, whose layout args.go repeats. Tests also compile these files for the host.

// A kernel may use only so many registers that a multiprocessor has room for the given number of its blocks.
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(THREADS, blocks)
#define INLINE __device__ __forceinline__

constexpr int LANES = 32, WARPS = 8, THREADS = LANES * WARPS; // A block has WARPS warps of LANES threads.
constexpr int MAX_LAYERS = 9;
constexpr int MAX_MATRICES = MAX_LAYERS + 2; // A network also has matrices for pooling and for the skip connection.

#ifndef HOST
#include "instructions.cuh"
#endif

INLINE int lane() { return threadIdx.x % LANES; }
INLINE int warp() { return threadIdx.x / LANES; }
INLINE int divideUp(unsigned n, unsigned size) { return (n + size - 1) / size; }

#include "tile.cuh"
#include "patch.cuh"
#include "chain.cuh"
#include "gradient.cuh"
#include "weights.cuh"
