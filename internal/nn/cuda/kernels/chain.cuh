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

// store sends one tile of a strip to the places of a result, and to shared memory unless that is null.
INLINE void store(const Chain &chain, const Result &result, Tile *shared, Share share, int stripIndex, int tile) {
    Strip strip = chain.strips[stripIndex];
    int cols = result.cols, left = tile * SIDE;
    EACH(i, SHARE) if (rowOf(i) >= strip.rows) share.at[i] = 0;
    if (shared) write(shared, share);
    if (result.tiles) write(result.tiles + (long long)stripIndex * tilesOf(result) + tile, share);
    if (result.stripSums) sumColumns(result.stripSums + stripIndex * result.cols + left, share, cols - left, chain.source.backward ? 1 : strip.share);
    if (result.rows) {
        float *corner = result.rows + strip.first * result.cols + left;
        EACH(i, SHARE) if (rowOf(i) < strip.rows && left + colOf(i) < cols) corner[rowOf(i) * cols + colOf(i)] = share.at[i];
    }
}

// readSource returns one tile of the source, padded with zeros.
INLINE Share readSource(const Source &source, Strip strip, int tile) {
    int cols = source.result.cols, left = tile * SIDE;
    Share share = {};
    if (!source.spans) {
        const float *corner = source.matrix + strip.first * source.result.cols + left;
        EACH(i, SHARE) if (rowOf(i) < strip.rows && left + colOf(i) < cols) share.at[i] = corner[rowOf(i) * cols + colOf(i)];
        return share;
    }
    Span spans[2];
    EACH(half, 2) spans[half] = rowOf(2 * half) < strip.rows ? source.spans[strip.first + rowOf(2 * half)] : Span{};
#pragma unroll 2
    for (int n = 0; n < max(spans[0].count, spans[1].count); n++) {
        EACH(i, SHARE) {
            Span span = spans[i / 2 % 2];
            if (n < span.count && left + colOf(i) < cols) share.at[i] += source.matrix[(span.first + n) * source.result.cols + left + colOf(i)];
        }
    }
    return share;
}

// loadSource puts the block's strips of the source in shared memory.
INLINE void loadSource(const Chain &chain, Span strips, Tile *source) {
    int tiles = tilesOf(chain.source.result);
    Result result = blockIdx.y == 0 ? chain.source.result : Result{};
    for (int n = warp(); n < strips.count * tiles; n += WARPS) {
        int strip = strips.first + n / tiles;
        store(chain, result, source + n, readSource(chain.source, chain.strips[strip], n % tiles), strip, n % tiles);
    }
    __syncthreads();
}

// offset returns what a step adds to the products in one tile.
INLINE Share offset(const Chain &chain, const Step &step, const Block &block, int stripIndex, int tile) {
    int cols = step.result.cols, left = tile * SIDE;
    Share share = {};
    if (step.bias) {
        const float *bias = (const float *)block.weights + step.bias + left;
        EACH(i, SHARE) if (left + colOf(i) < cols) share.at[i] = bias[colOf(i)];
    }
    if (step.groupRows) {
        Strip strip = chain.strips[stripIndex];
        const float *row = step.groupRows + strip.group * step.result.cols + left;
        EACH(i, SHARE) if (left + colOf(i) < cols) share.at[i] += (chain.source.backward ? strip.share : 1) * row[colOf(i)];
    }
    return share;
}

// runStep computes a range of columns of tiles of step n, with at most one patch for each warp.
template <int HEIGHT, int WIDTH>
INLINE void runStep(const Chain &chain, int n, const Block &block, Span columns, const Tile *source, Tile *hidden) {
    const Step &step = chain.steps[n];
    int across = divideUp(columns.count, WIDTH), tiles = tilesOf(step.result);
    int top = warp() / across * HEIGHT, left = columns.first + warp() % across * WIDTH;
    int height = block.strips.count - top, width = columns.first + columns.count - left;
    int firstStrip = block.strips.first + top;

    Patch<HEIGHT, WIDTH> patch;
    if (height > 0) {
        EACH(r, HEIGHT) EACH(c, WIDTH) patch[r][c] = offset(chain, step, block, firstStrip + min(r, height - 1), left + c);
#pragma unroll 1
        for (int t = 0; t < 2; t++) {
            Term term = step.terms[t];
            const Tile *input = !term.input ? source : n > 0 ? hidden : term.input + (long long)block.strips.first * term.length;
            Band a = {input + top * term.length, height, term.length, 1};
            Band b = {block.weights + term.weights + left * term.length, width, term.length, 1};
            multiplyAdd<false>(patch, a, b, term.length);
        }
    }

    // The result replaces the input in shared memory, once every warp has finished reading.
    bool last = n == chain.count - 1;
    if (!last) __syncthreads();
    EACH(r, HEIGHT) EACH(c, WIDTH) {
        if (r >= height || c >= width) continue;
        Share &share = patch[r][c];
        if (step.relu) EACH(i, SHARE) if (share.at[i] < 0) share.at[i] = 0;
        if (step.gate) {
            Share gate = readRoughly(step.gate + (long long)(firstStrip + r) * tiles + left + c);
            EACH(i, SHARE) if (gate.at[i] == 0) share.at[i] = 0;
        }
        store(chain, step.result, last ? nullptr : hidden + (top + r) * tiles + left + c, share, firstStrip + r, left + c);
    }
    if (!last) __syncthreads();
}

// Each blockIdx.x is one Block. A chain of one step may also divide its columns among blockIdx.y.
KERNEL chain(const __grid_constant__ Chain chain) {
    DYNAMIC_SHARED(source);
    Block block = chain.blocks[blockIdx.x];
    Tile *hidden = source + block.strips.count * tilesOf(chain.source.result);
    if (chain.source.matrix) loadSource(chain, block.strips, source);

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
