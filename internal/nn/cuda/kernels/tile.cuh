// Matrices are stored and multiplied in square tiles. This file has the operations on one tile, which
// the threads of a warp perform together. It has one version for tensor cores and one for older GPUs.

constexpr int SIDE = 16;

// A Share is the elements of a tile that one thread computes. Their places are those that tensor cores use.
constexpr int SHARE = SIDE * SIDE / LANES;
struct Share {
    float at[SHARE];
};

// A thread's first element is at its corner, and element i is down(i) rows and right(i) columns from there.
struct Corner {
    int row, col;
};
INLINE Corner cornerOf(unsigned thread) { return {int(thread % LANES / 4), int(thread % 4 * 2)}; }
INLINE int down(int i) { return i / 2 % 2 * 8; }
INLINE int right(int i) { return i % 2 + i / 4 * 8; }
INLINE int rowOf(int i) { return cornerOf(threadIdx.x).row + down(i); }
INLINE int colOf(int i) { return cornerOf(threadIdx.x).col + right(i); }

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

INLINE float firstOf(unsigned word) { return __uint_as_float(word << 16); }
INLINE float secondOf(unsigned word) { return __uint_as_float(word & 0xffff0000); }

INLINE void write(Tile *tile, const Share &share) {
    unsigned high[4], low[4];
    EACH(i, 4) {
        float first = share.at[2 * i], second = share.at[2 * i + 1];
        high[i] = roundPair(first, second);
        low[i] = roundPair(first - firstOf(high[i]), second - secondOf(high[i]));
    }
    tile->high[lane()] = {high[0], high[1], high[2], high[3]};
    tile->low[lane()] = {low[0], low[1], low[2], low[3]};
}

// readRoughly returns values that are good enough to compare with 0.
INLINE Share readRoughly(const Tile *tile) {
    uint4 h = tile->high[lane()];
    return {firstOf(h.x), secondOf(h.x), firstOf(h.y), secondOf(h.y), firstOf(h.z), secondOf(h.z), firstOf(h.w), secondOf(h.w)};
}

INLINE Operand read(const Tile *tile) { return {tile->high[lane()], tile->low[lane()]}; }

// The same word of all the threads is one quarter of a tile. A right factor has its second and third quarters exchanged.
INLINE uint4 exchange(uint4 q) { return {q.x, q.z, q.y, q.w}; }
INLINE uint4 transposeEach(uint4 q) {
    return {transposeQuarter(q.x), transposeQuarter(q.y), transposeQuarter(q.z), transposeQuarter(q.w)};
}
INLINE Operand transposeRight(Operand o) { return {transposeEach(o.high), transposeEach(o.low)}; }
INLINE Operand transposeLeft(Operand o) { return {exchange(transposeEach(o.high)), exchange(transposeEach(o.low))}; }

INLINE void writeRight(Tile *tile, const Share &s) {
    write(tile, {s.at[0], s.at[1], s.at[4], s.at[5], s.at[2], s.at[3], s.at[6], s.at[7]});
}

INLINE void multiplyAdd(Share &sum, uint4 a, uint4 b) {
    multiplyHalf(sum.at, a, b.x, b.y);
    multiplyHalf(sum.at + 4, a, b.z, b.w);
}

// multiplyAdd adds a*transpose(b) to sum. The right factor b must come from writeRight or transposeRight.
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
INLINE Operand transposeLeft(Operand o) { return {o.at, o.colStride, o.rowStride}; }
INLINE Operand transposeRight(Operand o) { return transposeLeft(o); }
INLINE void writeRight(Tile *tile, const Share &share) { write(tile, share); }

INLINE void multiplyAdd(Share &sum, const Operand &a, const Operand &b) {
#pragma unroll 2
    for (int k = 0; k < SIDE; k++)
        EACH(i, SHARE) { // With fmaf, the rounding is the same wherever the compiler puts this loop.
            float left = a.at[rowOf(i) * a.rowStride + k * a.colStride];
            sum.at[i] = fmaf(left, b.at[colOf(i) * b.rowStride + k * b.colStride], sum.at[i]);
        }
}

#endif

// A tile takes this many lines of a cache.
constexpr int TILE_LINES = 8;
INLINE const void *lineOf(const Tile *tile, int line) { return (const char *)tile + line * (sizeof(Tile) / TILE_LINES); }

// addAcross adds a value to that of the thread whose number differs in one bit. The thread
// in which that bit is 0 gets the sum of their first values, and the other that of their second.
INLINE float addAcross(bool bit, int mask, float first, float second) {
    return (bit ? second : first) + __shfl_xor_sync(~0u, bit ? first : second, mask);
}

// sumColumns sums the columns of a tile. A thread gets the sum of the column summedCol.
INLINE int summedCol(Corner corner) { return corner.col + corner.row / 4 * 8 + corner.row / 2 % 2; }
INLINE float sumColumns(const Share &s, Corner corner) {
    float even = addAcross(corner.row & 4, 16, s.at[0] + s.at[2], s.at[4] + s.at[6]);
    float odd = addAcross(corner.row & 4, 16, s.at[1] + s.at[3], s.at[5] + s.at[7]);
    float sum = addAcross(corner.row & 2, 8, even, odd);
    return sum + __shfl_xor_sync(~0u, sum, 4);
}
