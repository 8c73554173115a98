// Matrices are stored and multiplied in square tiles. This file has the operations on one tile, which
// the threads of a warp perform together. It has one version for tensor cores and one for older GPUs.

constexpr int SIDE = 16;

// A Share is the elements of a tile that one thread computes. Their places are those that tensor cores use.
constexpr int SHARE = SIDE * SIDE / LANES;
struct Share {
    float at[SHARE];
};
INLINE int rowOf(int i) { return lane() / 4 + i / 2 % 2 * 8; }
INLINE int colOf(int i) { return lane() % 4 * 2 + i % 2 + i / 4 * 8; }

#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

#if __CUDA_ARCH__ >= 800

// Tensor cores multiply bfloat16, which has only 8 bits of precision. So each element is stored as the sum
// of two, high + low, and a product is high*high + high*low + low*high. That is right to about 5 digits.
// Each word holds two neighbouring elements of a thread's share.
struct Tile {
    uint4 high[LANES], low[LANES];
};

// An Operand is a tile that is ready to be multiplied.
struct Operand {
    uint4 high, low;
};

INLINE unsigned roundPair(float first, float second) {
    unsigned word;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
}
INLINE float firstOf(unsigned word) { return __uint_as_float(word << 16); }
INLINE float secondOf(unsigned word) { return __uint_as_float(word & 0xffff0000); }

INLINE void write(Tile *tile, const Share &share) {
    unsigned high[4], low[4];
    EACH(i, 4) {
        float first = share.at[2 * i], second = share.at[2 * i + 1];
        high[i] = roundPair(first, second);
        low[i] = roundPair(first - firstOf(high[i]), second - secondOf(high[i]));
    }
    tile->high[lane()] = make_uint4(high[0], high[1], high[2], high[3]);
    tile->low[lane()] = make_uint4(low[0], low[1], low[2], low[3]);
}

// readRoughly returns values that are good enough to compare with 0.
INLINE Share readRoughly(const Tile *tile) {
    uint4 h = tile->high[lane()];
    return {firstOf(h.x), secondOf(h.x), firstOf(h.y), secondOf(h.y), firstOf(h.z), secondOf(h.z), firstOf(h.w), secondOf(h.w)};
}

INLINE Operand read(const Tile *tile) { return {tile->high[lane()], tile->low[lane()]}; }

// The same word of all the threads is one quarter of a tile.
INLINE unsigned transposeQuarter(unsigned word) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
}
INLINE uint4 transpose(uint4 q) {
    return make_uint4(transposeQuarter(q.x), transposeQuarter(q.z), transposeQuarter(q.y), transposeQuarter(q.w));
}
INLINE Operand transpose(Operand o) { return {transpose(o.high), transpose(o.low)}; }

// One instruction computes half the columns of a tile.
INLINE void multiplyHalf(float *sum, uint4 a, unsigned b0, unsigned b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
INLINE void multiplyAdd(Share &sum, uint4 a, uint4 b) {
    multiplyHalf(sum.at, a, b.x, b.z);
    multiplyHalf(sum.at + 4, a, b.y, b.w);
}

// multiplyAdd adds a*transpose(b) to sum.
INLINE void multiplyAdd(Share &sum, const Operand &a, const Operand &b) {
    multiplyAdd(sum, a.low, b.high);
    multiplyAdd(sum, a.high, b.low);
    multiplyAdd(sum, a.high, b.high);
}

#else // The same operations follow in plain float32.

struct Tile {
    float at[SIDE * SIDE]; // The columns follow one another.
};

struct Operand {
    const float *at;
    int rowStride, colStride;
};

INLINE void write(Tile *tile, const Share &share) {
    EACH(i, SHARE) tile->at[rowOf(i) + colOf(i) * SIDE] = share.at[i];
}

INLINE Share readRoughly(const Tile *tile) {
    Share share;
    EACH(i, SHARE) share.at[i] = tile->at[rowOf(i) + colOf(i) * SIDE];
    return share;
}

INLINE Operand read(const Tile *tile) { return {tile->at, 1, SIDE}; }
INLINE Operand transpose(Operand o) { return {o.at, o.colStride, o.rowStride}; }

INLINE void multiplyAdd(Share &sum, const Operand &a, const Operand &b) {
#pragma unroll 2
    for (int k = 0; k < SIDE; k++)
        EACH(i, SHARE) sum.at[i] += a.at[rowOf(i) * a.rowStride + k * a.colStride] * b.at[colOf(i) * b.rowStride + k * b.colStride];
}

#endif

// sumColumns writes the sums of a tile's first cols columns, times a factor.
INLINE void sumColumns(float *sums, const Share &share, int cols, float factor) {
    EACH(i, SHARE) {
        if (i / 2 % 2) continue; // Element i+2 is lower in the same column.
        float sum = share.at[i] + share.at[i + 2];
        EACH(bit, 3) sum += __shfl_xor_sync(~0u, sum, 4 << bit);
        if (rowOf(i) == 0 && colOf(i) < cols) sums[colOf(i)] = factor * sum;
    }
}
