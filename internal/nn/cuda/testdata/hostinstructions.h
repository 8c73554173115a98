// The GPU's own instructions, imitated for hostdriver.cpp with the layouts that NVIDIA's manual of PTX gives.

#define DYNAMIC_SHARED(name) Tile *name = (Tile *)dynamicShared

struct alignas(16) uint4 { unsigned x, y, z, w; };
using Words = std::array<unsigned, 6>;

// offer gives some words to the rest of the warp, and returns those of each of its threads. Calls
// alternate between two arrays, so that a thread that is one call ahead overwrites nothing.
static int exchanges[256];
static const Words *offer(Words words) {
    static Words all[2][256];
    Words *offered = all[exchanges[threadIdx.x]++ % 2];
    offered[threadIdx.x] = words;
    awaitWarp();
    return offered + threadIdx.x / 32 * 32;
}

static unsigned freshThread() { return threadIdx.x; }
static void prefetch(const void *) {}
static unsigned bitsOf(float x) { return __builtin_bit_cast(unsigned, x); }
static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

static float __shfl_xor_sync(unsigned, float value, int mask) {
    return __uint_as_float(offer({bitsOf(value)})[threadIdx.x % 32 ^ mask][0]);
}

static unsigned roundPair(float first, float second) {
    auto round = [](float x) { return std::isnan(x) ? 0x7fff : (bitsOf(x) + 0x7fff + (bitsOf(x) >> 16 & 1)) >> 16; };
    return round(first) | round(second) << 16;
}

// element returns the bits of an element of the 8 by 8 matrix that is one word of each thread.
static unsigned element(const Words *warp, int word, int row, int col) {
    return warp[4 * row + col / 2][word] >> 16 * (col % 2) & 0xffff;
}

static unsigned transposeQuarter(unsigned word) {
    const Words *warp = offer({word});
    int row = threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
    return element(warp, 0, col, row) | element(warp, 0, col + 1, row) << 16;
}

static void multiplyHalf(float *sum, uint4 a, unsigned b0, unsigned b1) {
    const Words *warp = offer({a.x, a.y, a.z, a.w, b0, b1});
    int row = threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 16; k++)
            sum[i] += __uint_as_float(element(warp, i / 2 + k / 8 * 2, row, k % 8) << 16) *
                      __uint_as_float(element(warp, 4 + k / 8, col + i % 2, k % 8) << 16);
}
