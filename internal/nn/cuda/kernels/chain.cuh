// The kernel chain takes rows through consecutive layers, forward or backward. The results of one layer
// reach the next through shared memory. A matrix "in tiles" has one row of tiles for each strip.

// A Strip is up to SIDE consecutive rows of a batch, all from one group.
struct Strip {
    int first, rows;
    int group;
    float share; // This is 1 over the number of rows in the group.
};

// A Span is a range of strips.
struct Span {
    int first, count;
};

// A Block is the strips that one block computes. Each has its own weights, so one launch runs a whole population.
struct Block {
    const Tile *weights;
    Span strips;
};

// A Result says where a matrix goes. Any of the addresses may be null.
struct Result {
    Tile *tiles;
    float *rows;
    float *stripSums; // This receives the sum of each strip's rows.
    long long cols;
};

// A Term is a matrix in tiles times a matrix of weights.
struct Term {
    const Tile *input; // If this is null, the input is the chain's source.
    int length;        // The input is this many tiles wide. It is 0 if there is no such term.
    int weights;       // This is the index of the first tile of weights.
};

// A Step computes one layer. The first term of a step that follows another reads that step's result.
struct Step {
    Term terms[2];
    const float *groupRows; // If this is not null, each row is added to all the rows of its group.
    const Tile *gate;       // If this is not null, the result is 0 wherever the gate is.
    Result result;
    int bias; // This is the offset in floats from the weights, or 0 if there is no bias.
    int relu;
};

// A Source is the plain matrix that a chain starts from.
struct Source {
    const float *matrix; // This is null if no term reads the source.
    const Span *spans;   // If this is not null, row i of the source is the sum of the matrix's rows in spans[i].
    Result result;

    // A mean over a group has a factor of Strip.share. Going forward that is applied to stripSums, and backward to groupRows.
    int backward;
};

struct Chain {
    const Block *blocks;
    const Strip *strips;
    Source source;
    int count;
    Step steps[MAX_LAYERS];
};

INLINE int tilesOf(const Result &result) { return divideUp(result.cols, SIDE); }

// A Place locates a thread's part of a patch in a matrix.
struct Place {
    int strip, tile;   // The patch begins at this strip and this column of tiles.
    int height, width; // Any tiles beyond these are not part of the matrix.
    Corner corner;

    INLINE int stripOf(int r) const { return strip + min(r, height - 1); }
    INLINE int colOf(int c, int i) const { return (tile + c) * SIDE + corner.col + right(i); }
    INLINE bool has(int r, int c) const { return r < height && c < width; }
};

// placeOf returns the place of a numbered patch, among those that cover some strips and columns of tiles.
template <int HEIGHT, int WIDTH>
INLINE Place placeOf(unsigned number, unsigned thread, Span strips, Span columns) {
    unsigned across = divideUp(columns.count, WIDTH);
    int top = number / across * HEIGHT, left = number % across * WIDTH;
    return {strips.first + top, columns.first + left, strips.count - top, columns.count - left, cornerOf(thread)};
}

#define EACH_TILE(r, c) EACH(r, HEIGHT) EACH(c, WIDTH)

// store sends a patch to the places of a result. It also goes to a matrix in shared
// memory, unless that is null, whose first strip is the block's.
template <int HEIGHT, int WIDTH>
INLINE void store(const Chain &chain, const Result &result, Tile *shared, const Block &block, Patch<HEIGHT, WIDTH> &patch, Place at) {
    Strip strips[HEIGHT];
    EACH(r, HEIGHT) strips[r] = chain.strips[at.stripOf(r)];
    int fewestRows = SIDE;
    EACH(r, HEIGHT) fewestRows = min(fewestRows, strips[r].rows);
    if (fewestRows < SIDE) EACH_TILE(r, c) EACH(i, SHARE) if (at.corner.row + down(i) >= strips[r].rows) patch[r][c].at[i] = 0;

    int cols = result.cols, tiles = tilesOf(result);
    if (shared) {
        Tile *first = shared + (at.strip - block.strips.first) * tiles + at.tile;
        EACH_TILE(r, c) if (at.has(r, c)) write(first + r * tiles + c, patch[r][c]);
    }
    if (result.tiles) {
        Tile *first = result.tiles + (long long)at.strip * tiles + at.tile;
        EACH_TILE(r, c) if (at.has(r, c)) write(first + r * tiles + c, patch[r][c]);
    }
    if (result.stripSums) {
        float sums[HEIGHT][WIDTH];
        EACH_TILE(r, c) sums[r][c] = sumColumns(patch[r][c], at.corner) * (chain.source.backward ? 1 : strips[r].share);
        int col = at.tile * SIDE + summedCol(at.corner);
        float *first = result.stripSums + at.strip * result.cols + col;
        EACH_TILE(r, c) if (at.has(r, c) && at.corner.row % 2 == 0 && col + c * SIDE < cols) first[r * cols + c * SIDE] = sums[r][c];
    }
    if (result.rows) {
        EACH_TILE(r, c) EACH(i, SHARE) {
            int row = at.corner.row + down(i);
            float *start = result.rows + (strips[r].first + row) * result.cols;
            if (at.has(r, c) && row < strips[r].rows && at.colOf(c, i) < cols) start[at.colOf(c, i)] = patch[r][c].at[i];
        }
    }
}

// readSource adds the source to a patch that is one strip high.
template <int WIDTH>
INLINE void readSource(const Source &source, Strip strip, Patch<1, WIDTH> &patch, Place at) {
    Span spans[2]; // A thread has elements in two rows.
    EACH(half, 2) {
        int row = at.corner.row + down(2 * half);
        spans[half] = row >= strip.rows ? Span{} : source.spans ? source.spans[strip.first + row] : Span{strip.first + row, 1};
    }
    for (int n = 0; n < max(spans[0].count, spans[1].count); n++) {
        EACH(c, WIDTH) EACH(i, SHARE) {
            Span span = spans[down(i) > 0];
            const float *row = source.matrix + (span.first + n) * source.result.cols;
            patch[0][c].at[i] += n < span.count && at.colOf(c, i) < (int)source.result.cols ? row[at.colOf(c, i)] : 0;
        }
    }
}

// loadSource puts the block's strips of the source in shared memory.
INLINE void loadSource(const Chain &chain, const Block &block, Tile *shared) {
    constexpr int WIDTH = 2;
    Span columns = {0, tilesOf(chain.source.result)};
    Result result = chain.source.result;
    if (blockIdx.y > 0) result.tiles = nullptr, result.stripSums = nullptr;
    for (int number = warp(); number < block.strips.count * divideUp(columns.count, WIDTH); number += WARPS) {
        Place at = placeOf<1, WIDTH>(number, threadIdx.x, block.strips, columns);
        Patch<1, WIDTH> patch = {};
        readSource(chain.source, chain.strips[at.strip], patch, at);
        store(chain, result, shared, block, patch, at);
    }
    __syncthreads();
}

// addOffsets adds to a patch what a step adds to its products.
template <int HEIGHT, int WIDTH>
INLINE void addOffsets(const Chain &chain, const Step &step, const Block &block, Patch<HEIGHT, WIDTH> &patch, Place at) {
    int cols = step.result.cols;
    if (step.bias) {
        const float *bias = (const float *)block.weights + step.bias;
        EACH_TILE(r, c) EACH(i, SHARE) patch[r][c].at[i] += at.colOf(c, i) < cols ? bias[at.colOf(c, i)] : 0;
    }
    if (step.groupRows) {
        EACH(r, HEIGHT) {
            Strip strip = chain.strips[at.stripOf(r)];
            const float *row = step.groupRows + strip.group * step.result.cols;
            float factor = chain.source.backward ? strip.share : 1;
            EACH(c, WIDTH) EACH(i, SHARE) patch[r][c].at[i] += factor * (at.colOf(c, i) < cols ? row[at.colOf(c, i)] : 0);
        }
    }
}

// activate applies a step's ReLU or gate to a patch.
template <int HEIGHT, int WIDTH>
INLINE void activate(const Step &step, Patch<HEIGHT, WIDTH> &patch, Place at) {
    if (step.relu) EACH_TILE(r, c) EACH(i, SHARE) if (patch[r][c].at[i] < 0) patch[r][c].at[i] = 0;
    if (step.gate) {
        EACH_TILE(r, c) {
            Share gate = readRoughly(step.gate + (long long)at.stripOf(r) * tilesOf(step.result) + at.tile + min(c, at.width - 1));
            EACH(i, SHARE) if (gate.at[i] == 0) patch[r][c].at[i] = 0;
        }
    }
}

// runStep computes a range of columns of tiles of step n, with at most one patch for each warp.
template <int HEIGHT, int WIDTH>
INLINE void runStep(const Chain &chain, int n, const Block &block, Span columns, const Tile *source, Tile *hidden) {
    const Step &step = chain.steps[n];
    auto place = [&] {
        unsigned thread = freshThread();
        return placeOf<HEIGHT, WIDTH>(thread / LANES, thread, block.strips, columns);
    };

    Patch<HEIGHT, WIDTH> patch = {};
    Place at = place();
    if (at.height > 0) {
        addOffsets(chain, step, block, patch, at);
#pragma unroll 1
        for (int t = 0; t < 2 && step.terms[t].length > 0; t++) {
            Term term = step.terms[t];
            const Tile *input = !term.input ? source : n > 0 ? hidden : term.input + (long long)block.strips.first * term.length;
            at = place();
            Band a = {input + (at.strip - block.strips.first) * term.length, at.height, term.length, 1};
            Band b = {block.weights + term.weights + at.tile * term.length, at.width, term.length, 1};
            multiplyAdd(patch, a, b, term.length);
        }
        activate(step, patch, place());
    }

    // The result replaces the input in shared memory, once every warp has finished reading.
    bool last = n == chain.count - 1;
    if (!last) __syncthreads();
    at = place();
    if (at.height > 0) store(chain, step.result, last ? nullptr : hidden, block, patch, at);
    if (!last) __syncthreads();
}

// prefetchSteps starts to bring into the cache the matrices in tiles that the block's first step will read.
INLINE void prefetchSteps(const Chain &chain, Span strips) {
    auto prefetchStrips = [&](const Tile *matrix, int tiles, int linesOfTile) {
        const Tile *first = matrix + (long long)strips.first * tiles;
        for (int n = threadIdx.x; matrix && n < strips.count * tiles * linesOfTile; n += THREADS)
            prefetch(lineOf(first + n / linesOfTile, n % linesOfTile));
    };
    if (chain.count == 0 || gridDim.y > 1) return;
    prefetchStrips(chain.steps[0].terms[0].input, chain.steps[0].terms[0].length, TILE_LINES);
    prefetchStrips(chain.steps[0].gate, tilesOf(chain.steps[0].result), TILE_LINES / 2); // A gate is read roughly.
}

// Each blockIdx.x is one Block. A chain of one step may also divide its columns among blockIdx.y.
KERNEL(2) chain(const __grid_constant__ Chain chain) {
    DYNAMIC_SHARED(source);
    Block block = chain.blocks[blockIdx.x];
    Tile *hidden = source + block.strips.count * tilesOf(chain.source.result);
    prefetchSteps(chain, block.strips);
    if (chain.source.matrix) loadSource(chain, block, source);

    for (int n = 0; n < chain.count; n++) {
        int tiles = tilesOf(chain.steps[n].result);
        int first = tiles * blockIdx.y / gridDim.y, end = tiles * (blockIdx.y + 1) / gridDim.y;
        Span columns = {first, end - first};
        if (block.strips.count * columns.count <= WARPS) {
            runStep<1, 1>(chain, n, block, columns, source, hidden);
        } else if (divideUp(block.strips.count, 2) * divideUp(columns.count, 2) <= WARPS) {
            runStep<2, 2>(chain, n, block, columns, source, hidden);
        } else {
            runStep<4, 2>(chain, n, block, columns, source, hidden);
        }
    }
}
