// The kernel gradient computes the derivatives of all the weights, from what the chains have stored.
// They are sums over strips. Each blockIdx.y takes a part of the strips, and writes a partial sum of its own.

constexpr int PATCH_HEIGHT = 4, PATCH_WIDTH = 2;

// A Derivative is that of one matrix of weights, transpose(input)*dOut, and that of its bias if it has one.
struct Derivative {
    const Tile *input, *dOut;
    const float *dOutSums; // This has the sum of each strip of dOut, or is null if there is no bias.
    int strips;
    int rows, cols;
    int weights, bias; // These are offsets in the flat weights.
    int endPatch;      // The patches of all the matrices are numbered in one sequence.
};

struct Gradient {
    float *parts;
    int size, count;
    Derivative derivatives[MAX_MATRICES];
};

using GradientPatch = Patch<PATCH_HEIGHT, PATCH_WIDTH>;

// The Factors of a patch are the tiles of one strip.
struct Factors {
    Operand a[PATCH_HEIGHT], b[PATCH_WIDTH];
};
INLINE Factors readFactors(const Band &a, const Band &b) {
    Factors f;
    EACH(r, PATCH_HEIGHT) f.a[r] = read(a, r);
    EACH(c, PATCH_WIDTH) f.b[c] = read(b, c);
    return f;
}

// lineAhead returns one line of the tiles that a band has some steps ahead. The threads of a warp cover up to four tiles.
template <int ROWS>
INLINE const void *lineAhead(const Band &band, int steps) {
    unsigned thread = freshThread();
    int row = min(int(thread / TILE_LINES % ROWS), band.rows - 1);
    return lineOf(band.first + row * band.rowStride + steps * band.step, thread % TILE_LINES);
}

// sumStrips adds transpose(a)*b to a patch. It reads each strip while it multiplies the one before.
INLINE void sumStrips(GradientPatch &patch, Band a, Band b, int strips) {
    constexpr int AHEAD = 4;
    if (strips == 0) return;
    Factors next = readFactors(a, b);
#pragma unroll 2
    for (int left = strips - 1; left >= 0; left--) {
        Factors now = next;
        if (left > 0) a.first += a.step, b.first += b.step;
        next = readFactors(a, b);
        if (left > AHEAD) prefetch(lineAhead<PATCH_HEIGHT>(a, AHEAD)), prefetch(lineAhead<PATCH_WIDTH>(b, AHEAD));
        EACH(c, PATCH_WIDTH) now.b[c] = transposeRight(now.b[c]);
        EACH(r, PATCH_HEIGHT) {
            Operand factor = transposeLeft(now.a[r]);
            EACH(c, PATCH_WIDTH) multiplyAdd(patch[r][c], factor, now.b[c]);
        }
    }
}

KERNEL(1) gradient(const __grid_constant__ Gradient g) {
    int number = blockIdx.x * WARPS + warp(), n = 0;
    while (n < g.count && number >= g.derivatives[n].endPatch) n++;
    if (n == g.count) return;
    const Derivative &d = g.derivatives[n];
    if (n > 0) number -= g.derivatives[n - 1].endPatch;

    int tilesDown = divideUp(d.rows, SIDE), tilesAcross = divideUp(d.cols, SIDE);
    int top = number / divideUp(tilesAcross, PATCH_WIDTH) * PATCH_HEIGHT, left = number % divideUp(tilesAcross, PATCH_WIDTH) * PATCH_WIDTH;
    long long first = (long long)d.strips * blockIdx.y / gridDim.y, end = (long long)d.strips * (blockIdx.y + 1) / gridDim.y;
    float *part = g.parts + (long long)blockIdx.y * g.size;

    Patch<PATCH_HEIGHT, PATCH_WIDTH> patch = {};
    Band a = {d.input + first * tilesDown + top, tilesDown - top, 1, tilesDown};
    Band b = {d.dOut + first * tilesAcross + left, tilesAcross - left, 1, tilesAcross};
    sumStrips(patch, a, b, end - first);
    EACH(r, PATCH_HEIGHT) EACH(c, PATCH_WIDTH) EACH(i, SHARE) {
        int row = (top + r) * SIDE + rowOf(i), col = (left + c) * SIDE + colOf(i);
        if (row < d.rows && col < d.cols) part[d.weights + row * d.cols + col] = patch[r][c].at[i];
    }

    // A patch is as wide as a warp, so each thread of a top patch sums one column of the bias.
    int col = left * SIDE + lane();
    if (d.dOutSums && top == 0 && col < d.cols) {
        float sum = 0;
#pragma unroll 16
        for (long long strip = first; strip < end; strip++) sum += d.dOutSums[strip * d.cols + col];
        part[d.bias + col] = sum;
    }
}
