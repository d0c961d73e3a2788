// The encoder's layers, on row-major f32 matrices. src/engine/layers.rs states what each does.
#pragma once

#include "hardware.cuh"

struct CopyBytes {
    // Absent for zeros.
    const Four<unsigned> *from;
    Four<unsigned> *to;
    long long count;
};

__device__ inline void copy_bytes(const CopyBytes &p) {
    constexpr int UNITS_PER_THREAD = 4;
    UNROLL for (int turn = 0; turn < UNITS_PER_THREAD; turn++) {
        const long long index = (static_cast<long long>(blockIdx.x) * UNITS_PER_THREAD + turn) * THREADS + threadIdx.x;
        if (index < p.count) p.to[index] = p.from ? p.from[index] : Four<unsigned>{};
    }
}

struct GatherRows {
    const float *source;
    const unsigned long long *rows;
    float *output;
    long long count, columns;
};

__device__ inline void gather_rows(const GatherRows &p) {
    const long long index = thread_index(), row = index / p.columns;
    if (row < p.count) p.output[index] = p.source[p.rows[row] * p.columns + index % p.columns];
}

struct ScatterRows {
    const float *source;
    // Output row r is the sum of the source's rows members[bounds[r]] up to members[bounds[r + 1]].
    const unsigned long long *bounds, *members;
    float *output;
    long long count, columns;
};

__device__ inline void scatter_rows(const ScatterRows &p) {
    const long long index = thread_index(), row = index / p.columns;
    if (row >= p.count) return;
    float sum = 0;
    for (auto i = p.bounds[row]; i < p.bounds[row + 1]; i++) sum += p.source[p.members[i] * p.columns + index % p.columns];
    p.output[index] = sum;
}

// One side of a product. `outer` is the index that the result keeps, and `inner` the one that is summed over.
struct Factor {
    const float *values;
    long long outer_stride, inner_stride;
    int outer_count;
    // An index at which the factor is 1, for the bias, or -1.
    int ones_at_outer, ones_at_inner;
};

struct Product {
    Factor left, right;
    // One matrix for each chunk of the inner index.
    float *output;
    // If present, the output is 0 wherever this is not positive.
    const float *gate;
    int inner_count, chunk, rectify;
};

constexpr int PRODUCT_ROWS = 64, PRODUCT_COLUMNS = 32, PRODUCT_DEPTH = 16;

template <int WIDTH> __device__ inline void stage(const Factor &factor, int first_outer, int first_inner, int end,
                                                  float (&tile)[PRODUCT_DEPTH][WIDTH + 4]) {
    // Neighbouring threads read neighbouring values, whichever way the factor lies.
    const bool along_inner = factor.inner_stride == 1;
    UNROLL for (int turn = 0; turn < WIDTH * PRODUCT_DEPTH / THREADS; turn++) {
        const int index = turn * THREADS + threadIdx.x;
        const int across = along_inner ? index / PRODUCT_DEPTH : index % WIDTH;
        const int down = along_inner ? index % PRODUCT_DEPTH : index / WIDTH;
        const int outer = first_outer + across, inner = first_inner + down;
        float value = 0;
        if (outer < factor.outer_count && inner < end) {
            const bool one = outer == factor.ones_at_outer || inner == factor.ones_at_inner;
            value = one ? 1.0f : factor.values[outer * factor.outer_stride + inner * factor.inner_stride];
        }
        tile[down][across] = value;
    }
}

__device__ inline void product(const Product &p) {
    alignas(16) __shared__ float left[PRODUCT_DEPTH][PRODUCT_ROWS + 4];
    alignas(16) __shared__ float right[PRODUCT_DEPTH][PRODUCT_COLUMNS + 4];
    const int first_row = blockIdx.x * PRODUCT_ROWS, first_column = blockIdx.y * PRODUCT_COLUMNS;
    const int down = threadIdx.x / (PRODUCT_COLUMNS / 4) * 4, across = threadIdx.x % (PRODUCT_COLUMNS / 4) * 4;
    const int begin = blockIdx.z * p.chunk, end = min(begin + p.chunk, p.inner_count);
    float sums[4][4] = {};
    for (int first = begin; first < end; first += PRODUCT_DEPTH) {
        stage<PRODUCT_ROWS>(p.left, first_row, first, end, left);
        stage<PRODUCT_COLUMNS>(p.right, first_column, first, end, right);
        __syncthreads();
        UNROLL_BY(4) for (int inner = 0; inner < PRODUCT_DEPTH; inner++) {
            const Four<float> a = load_four(&left[inner][down]), b = load_four(&right[inner][across]);
            UNROLL for (int c = 0; c < 16; c++) sums[c / 4][c % 4] += a.at[c / 4] * b.at[c % 4];
        }
        __syncthreads();
    }
    const long long rows = p.left.outer_count, columns = p.right.outer_count;
    UNROLL for (int c = 0; c < 16; c++) {
        const int row = first_row + down + c / 4, column = first_column + across + c % 4;
        if (row < rows && column < columns) {
            const float sum = sums[c / 4][c % 4];
            const bool shut = (p.rectify && sum < 0) || (p.gate && !(p.gate[row * columns + column] > 0));
            p.output[(blockIdx.z * rows + row) * columns + column] = shut ? 0.0f : sum;
        }
    }
}

struct AddChunks {
    const void *chunks;
    void *totals;
    long long length;
    int count;
    // Whether the totals hold nothing yet.
    int fresh;
};

// totals += the sum of `count` arrays, in their order.
template <class Chunk, class Total> __device__ inline void add_chunks(const AddChunks &p) {
    const long long index = thread_index();
    if (index >= p.length) return;
    Total sum = 0, &total = static_cast<Total *>(p.totals)[index];
    UNROLL_BY(8) for (int chunk = 0; chunk < p.count; chunk++) {
        sum += static_cast<const Chunk *>(p.chunks)[chunk * p.length + index];
    }
    total = (p.fresh ? 0 : total) + sum;
}

struct Normalise {
    const float *input;
    // Forward, the output. Backward, the gradient, which is changed in place.
    float *other;
    double shortest;
    long long rows;
    int columns, backward;
};

__device__ inline double dot(const float *first, const float *second, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += static_cast<double>(first[i]) * second[i];
    return sum;
}

__device__ inline void normalise(const Normalise &p) {
    if (thread_index() >= p.rows) return;
    const float *row = p.input + thread_index() * p.columns;
    float *other = p.other + thread_index() * p.columns;
    const double length = sqrt(dot(row, row, p.columns)), shrink = 1 / fmax(length, p.shortest);
    const double radial = p.backward && length > p.shortest ? dot(other, row, p.columns) * shrink * shrink : 0;
    for (int i = 0; i < p.columns; i++) other[i] = (p.backward ? other[i] - radial * row[i] : row[i]) * shrink;
}

struct Adam {
    const float *gradient;
    float *means, *squares, *weights;
    long long count;
    float rate, mean_decay, square_decay, epsilon;
};

__device__ inline void update(const Adam &p, long long i, float gradient) {
    const float mean = p.means[i] = p.mean_decay * p.means[i] + (1 - p.mean_decay) * gradient;
    const float square = p.squares[i] = p.square_decay * p.squares[i] + (1 - p.square_decay) * gradient * gradient;
    p.weights[i] -= p.rate * mean / (sqrtf(square) + p.epsilon);
}

__device__ inline void adam(const Adam &p) {
    if (thread_index() < p.count) update(p, thread_index(), p.gradient[thread_index()]);
}

struct SphereAdam {
    // Its count is of the gradient's rows.
    Adam adam;
    // The table's row for each of them. No two are the same.
    const unsigned long long *rows;
    long long columns;
};

// A warp takes a row, and each lane keeps to its own columns.
__device__ inline void sphere_adam(const SphereAdam &p) {
    if (warp_index() >= p.adam.count) return;
    const long long first = p.rows[warp_index()] * p.columns;
    const float *gradient = p.adam.gradient + warp_index() * p.columns;
    float *vector = p.adam.weights + first;
    float radial = 0, squared_length = 0;
    for (long long i = lane(); i < p.columns; i += WARP) radial += gradient[i] * vector[i];
    radial = warp_sum(radial);
    for (long long i = lane(); i < p.columns; i += WARP) {
        update(p.adam, first + i, gradient[i] - radial * vector[i]);
        squared_length += vector[i] * vector[i];
    }
    const float shrink = 1 / sqrtf(warp_sum(squared_length));
    for (long long i = lane(); i < p.columns; i += WARP) vector[i] *= shrink;
}
