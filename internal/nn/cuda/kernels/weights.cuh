// These kernels change the flat weights, and copy them into the tiles that the chains multiply by.

// Adam adds the other parts of the gradient to the first and, if rate is above 0,
// takes a step. It equals nn.State.Descend.
struct Adam {
    float *weights, *mean, *variance, *gradient;
    int size, parts;
    float rate, beta1, beta2, epsilon;
};

KERNEL(2) adam(Adam a) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= a.size) return;
    float g = 0;
#pragma unroll 32
    for (int part = 0; part < a.parts; part++) g += a.gradient[(long long)part * a.size + i];
    a.gradient[i] = g;
    if (a.rate > 0) {
        float mean = a.beta1 * a.mean[i] + (1 - a.beta1) * g;
        float variance = a.beta2 * a.variance[i] + (1 - a.beta2) * g * g;
        a.weights[i] -= a.rate * mean / (sqrtf(variance) + a.epsilon);
        a.mean[i] = mean;
        a.variance[i] = variance;
    }
}

// A View is a matrix of the flat weights, or its transpose.
struct View {
    int offset, rows, cols, rowStride, colStride;
    int firstTile;
};

// Pack writes views in tiles, one after the other. Each warp writes one tile.
struct Pack {
    Tile *tiles;
    const float *weights;
    int tileCount, count;
    View views[2 * MAX_MATRICES];
};

KERNEL(2) pack(const __grid_constant__ Pack p) {
    int tile = blockIdx.x * WARPS + warp(), n = p.count - 1;
    if (tile >= p.tileCount) return;
    while (tile < p.views[n].firstTile) n--;
    View v = p.views[n];
    int across = divideUp(v.cols, SIDE), number = tile - v.firstTile;
    Share share = {};
    EACH(i, SHARE) {
        int row = number / across * SIDE + rowOf(i), col = number % across * SIDE + colOf(i);
        if (row < v.rows && col < v.cols) share.at[i] = p.weights[v.offset + row * v.rowStride + col * v.colStride];
    }
    writeRight(p.tiles + tile, share);
}
