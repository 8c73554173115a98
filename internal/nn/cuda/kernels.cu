// The CUDA kernels of package cuda. They use plain float32 arithmetic and no
// atomics, so results are repeatable. Each takes one struct, whose layout the Go
// side repeats. Tests also compile this file for the host.

#ifndef DYNAMIC_SHARED
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) float name[]
#endif

#define THREADS 256

// A Group is rows that one block takes through a network. Each has its own
// weights, so one launch runs a whole population.
struct Group {
    const float *weights;
    int first, rows;
};

// Offsets into flat weights; -1 if absent.
struct Layer {
    int weight, bias, pool, skip;
};

struct Forward {
    const Group *groups;
    const float *x; // rows by inputs
    float *out;     // rows by outputs
    float *h;       // depth by rows by width, kept for the backward pass; or null
    float *means;   // groups by width, likewise
    int rows, inputs, width, depth, outputs, tile;
    Layer layers[9];
};

// A thread sums a strip of rows at once, and a tile is a whole number of strips. A
// strip has 8 rows, or 4 in a network so wide that 8 would not fit in shared memory.

// accumulate adds in*w to a strip of one column. A tile of activations is held
// transposed, so that each four rows of a strip are one aligned load.
template <int STRIP>
__device__ __forceinline__ void accumulate(float *sum, const float *in, int tile, int count, const float *w, int cols) {
    for (int k = 0; k < count; k++) {
        float weight = w[k * cols];
#pragma unroll
        for (int r = 0; r < STRIP; r += 4) {
            float4 a = *(const float4 *)(in + k * tile + r);
            sum[r] += a.x * weight;
            sum[r + 1] += a.y * weight;
            sum[r + 2] += a.z * weight;
            sum[r + 3] += a.w * weight;
        }
    }
}

// layer runs layer i on a tile that starts at a row of the batch. The last layer
// writes the outputs; the others write next.
template <int STRIP>
__device__ __forceinline__ void layer(const Forward &f, const float *weights, int i, const float *x, const float *in, const float *bias, float *next, int first, int rows) {
    Layer l = f.layers[i];
    int count = i == 0 ? f.inputs : f.width, cols = i == f.depth ? f.outputs : f.width;
    for (int item = threadIdx.x; item < cols * ((rows + STRIP - 1) / STRIP); item += THREADS) {
        int col = item % cols, top = item / cols * STRIP;
        float sum[STRIP];
#pragma unroll
        for (int r = 0; r < STRIP; r++) sum[r] = bias[col];
        accumulate<STRIP>(sum, in + top, f.tile, count, weights + l.weight + col, cols);
        if (l.skip >= 0) accumulate<STRIP>(sum, x + top, f.tile, f.inputs, weights + l.skip + col, cols);
#pragma unroll
        for (int r = 0; r < STRIP; r++) {
            long long row = first + top + r;
            if (i < f.depth) {
                float y = sum[r] < 0 ? 0 : sum[r];
                next[col * f.tile + top + r] = y;
                if (f.h && top + r < rows) f.h[((long long)i * f.rows + row) * f.width + col] = y;
            } else if (top + r < rows) {
                f.out[row * f.outputs + col] = sum[r];
            }
        }
    }
    __syncthreads();
}

// firstLayer loads a tile of inputs, padded with zeros, and runs layer 0.
template <int STRIP>
__device__ __forceinline__ void firstLayer(const Forward &f, const float *weights, float *x, float *next, int first, int rows) {
    for (int i = threadIdx.x; i < f.tile * f.inputs; i += THREADS) {
        int r = i / f.inputs, k = i % f.inputs;
        x[k * f.tile + r] = r < rows ? f.x[(long long)first * f.inputs + i] : 0;
    }
    __syncthreads();
    layer<STRIP>(f, weights, 0, x, x, weights + f.layers[0].bias, next, first, rows);
}

// forwardGroup takes the block's group through all layers, a tile at a time, with
// the activations in shared memory.
template <int STRIP>
__device__ __forceinline__ void forwardGroup(const Forward &f, float *shared) {
    float *x = shared, *a = x + f.tile * f.inputs, *b = a + f.tile * f.width;
    float *mean = b + f.tile * f.width, *pooled = mean + f.width;
    Group g = f.groups[blockIdx.x];
    Layer second = f.layers[1];

    if (second.pool >= 0) { // a first pass for the mean, which becomes part of layer 1's bias
        for (int top = 0; top < g.rows; top += f.tile) {
            int rows = min(f.tile, g.rows - top);
            firstLayer<STRIP>(f, g.weights, x, a, g.first + top, rows);
            for (int k = threadIdx.x; k < f.width; k += THREADS) {
                float sum = top == 0 ? 0 : mean[k];
                for (int r = 0; r < rows; r++) sum += a[k * f.tile + r] / g.rows;
                mean[k] = sum;
                if (f.means) f.means[(long long)blockIdx.x * f.width + k] = sum;
            }
            __syncthreads();
        }
        int cols = f.depth == 1 ? f.outputs : f.width;
        for (int col = threadIdx.x; col < cols; col += THREADS) {
            float sum = g.weights[second.bias + col];
            for (int k = 0; k < f.width; k++) sum += mean[k] * g.weights[second.pool + k * cols + col];
            pooled[col] = sum;
        }
        __syncthreads();
    }
    for (int top = 0; top < g.rows; top += f.tile) {
        int rows = min(f.tile, g.rows - top);
        if (second.pool < 0 || g.rows > f.tile) firstLayer<STRIP>(f, g.weights, x, a, g.first + top, rows);
        for (int i = 1; i <= f.depth; i++) {
            const float *bias = f.layers[i].pool >= 0 ? pooled : g.weights + f.layers[i].bias;
            layer<STRIP>(f, g.weights, i, x, i % 2 ? a : b, bias, i % 2 ? b : a, g.first + top, rows);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) forward(Forward f) {
    DYNAMIC_SHARED(shared);
    if (f.tile >= 8) {
        forwardGroup<8>(f, shared);
    } else {
        forwardGroup<4>(f, shared);
    }
}

// Product is c = a*b, with any strides in a and b. Each blockIdx.z takes a slice
// of k, and writes its part of the sum partStride further on.
struct Product {
    float *c;
    const float *a, *b;
    const float *add;  // if not null, row rowGroup[i] of it is added to row i
    const int *rowGroup;
    const float *gate; // if not null, c is 0 wherever it is
    int m, n, k, aRow, aStep, bStep, bCol, partStride;
};

#define SIDE 64 // of a block's tile of c; each thread has 4 by 4 of it
#define DEPTH 16

extern "C" __global__ void __launch_bounds__(THREADS) product(Product p) {
    __shared__ float as[DEPTH][SIDE + 1], bs[DEPTH][SIDE + 1];
    int top = blockIdx.x * SIDE, left = blockIdx.y * SIDE, down = threadIdx.x / 16, across = threadIdx.x % 16;
    int slice = (p.k + gridDim.z - 1) / gridDim.z, end = min(p.k, (int)(blockIdx.z + 1) * slice);
    float sum[4][4] = {};
    for (int first = blockIdx.z * slice; first < end; first += DEPTH) {
        for (int i = threadIdx.x; i < DEPTH * SIDE; i += THREADS) {
            // Neighbouring threads read along whichever axis is contiguous.
            int k = p.aStep == 1 ? i % DEPTH : i / SIDE, r = p.aStep == 1 ? i / DEPTH : i % SIDE;
            as[k][r] = top + r < p.m && first + k < end ? p.a[(long long)(top + r) * p.aRow + (long long)(first + k) * p.aStep] : 0;
            k = p.bStep == 1 ? i % DEPTH : i / SIDE, r = p.bStep == 1 ? i / DEPTH : i % SIDE;
            bs[k][r] = left + r < p.n && first + k < end ? p.b[(long long)(first + k) * p.bStep + (long long)(left + r) * p.bCol] : 0;
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int i = 0; i < 16; i++) sum[i / 4][i % 4] += as[k][down + i / 4 * 16] * bs[k][across + i % 4 * 16];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        int row = top + down + i / 4 * 16, col = left + across + i % 4 * 16;
        if (row >= p.m || col >= p.n) continue;
        long long at = (long long)row * p.n + col;
        float y = sum[i / 4][i % 4];
        if (p.add) y += p.add[(long long)p.rowGroup[row] * p.n + col];
        p.c[(long long)blockIdx.z * p.partStride + at] = p.gate && p.gate[at] == 0 ? 0 : y;
    }
}

// GroupSum sums the rows of d in each group, and also divides that by their number.
struct GroupSum {
    const Group *groups;
    const float *d;
    float *sums, *means;
    int *rowGroup;
    long long cols;
};

extern "C" __global__ void groupSum(GroupSum s) {
    Group g = s.groups[blockIdx.x];
    for (int col = threadIdx.x; col < s.cols; col += THREADS) {
        float sum = 0;
        for (int r = 0; r < g.rows; r++) sum += s.d[(g.first + r) * s.cols + col];
        s.sums[blockIdx.x * s.cols + col] = sum;
        s.means[blockIdx.x * s.cols + col] = sum / g.rows;
    }
    for (int r = threadIdx.x; r < g.rows; r += THREADS) s.rowGroup[g.first + r] = blockIdx.x;
}

// Adam adds the other parts of the gradient to the first and, if rate is above 0,
// takes a step. It equals nn.State.Descend.
struct Adam {
    float *weights, *mean, *variance, *gradient;
    int size, parts;
    float rate, beta1, beta2, epsilon;
};

extern "C" __global__ void adam(Adam a) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= a.size) return;
    float g = 0;
    for (int part = 0; part < a.parts; part++) g += a.gradient[(long long)part * a.size + i];
    a.gradient[i] = g;
    if (a.rate > 0) {
        a.mean[i] = a.beta1 * a.mean[i] + (1 - a.beta1) * g;
        a.variance[i] = a.beta2 * a.variance[i] + (1 - a.beta2) * g * g;
        a.weights[i] -= a.rate * a.mean[i] / (sqrtf(a.variance[i]) + a.epsilon);
    }
}
