// A patch is the tiles of a matrix product that one warp computes, in its registers.
// A larger patch reads fewer operands for each multiplication, and a smaller one keeps more warps busy.
template <int HEIGHT, int WIDTH>
using Patch = Share[HEIGHT][WIDTH];

// A Band is the rows of tiles of one factor that a patch needs. Tile k of row r is first[r*rowStride + k*step].
struct Band {
    const Tile *first;
    int rows; // If the patch has more rows than this, the last is repeated, and the caller discards those results.
    int rowStride, step;
};

INLINE Operand read(const Band &band, int row) { return read(band.first + min(row, band.rows - 1) * band.rowStride); }

// multiplyAdd adds a*transpose(b) to a patch, where the bands are length tiles long.
template <int HEIGHT, int WIDTH>
INLINE void multiplyAdd(Patch<HEIGHT, WIDTH> &patch, Band a, Band b, int length) {
    // Unrolling lets the reads of later steps begin early, as far as there are registers for them.
#pragma unroll(8 / (HEIGHT + WIDTH))
    for (int k = 0; k < length; k++, a.first += a.step, b.first += b.step) {
        Operand factors[WIDTH];
        EACH(c, WIDTH) factors[c] = read(b, c);
        EACH(r, HEIGHT) {
            Operand left = read(a, r);
            EACH(c, WIDTH) multiplyAdd(patch[r][c], left, factors[c]);
        }
    }
}
