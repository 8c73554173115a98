// These are the parts of the kernels that only a GPU has. The tests' stand-in for the driver imitates each of them.

#define DYNAMIC_SHARED(name) extern __shared__ Tile name[]

// freshThread returns threadIdx.x. The compiler cannot tell that two calls give the same
// number, so it does not hold what follows from one call in scarce registers until the next.
INLINE unsigned freshThread() {
    unsigned index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    return index;
}

// prefetch starts to bring a line of memory into the cache that the whole GPU shares.
INLINE void prefetch(const void *line) { asm volatile("prefetch.L2 [%0];" ::"l"(line)); }

// roundPair rounds two numbers to bfloat16, and puts the first in the low half of a word.
INLINE unsigned roundPair(float first, float second) {
    unsigned word;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
}

// transposeQuarter transposes an 8 by 8 matrix, of which each thread of a warp has one word, in the order of the rows.
INLINE unsigned transposeQuarter(unsigned word) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
}

// multiplyHalf adds a*transpose(b) to the four sums of each thread, where a is 16 by 16 and b is 8 by 16.
INLINE void multiplyHalf(float *sum, uint4 a, unsigned b0, unsigned b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
