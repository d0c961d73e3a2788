// The outer kernel, the loss's sums and its gradient in G, on row-major f64 matrices. src/engine/loss.rs
// states what each does. A warp takes a row, so every sum has one order.
#pragma once

#include "formulas.cuh"

// G, and the kernel between bags.
struct Outer {
    const double *gram;
    // The functions of the distance come first, then those of the inner product.
    const Term *terms;
    int radial_count, term_count;
    long long size;

    __device__ double product(long long row, long long column) const { return gram[row * size + column]; }
    __device__ double self_terms(long long row, long long column) const {
        return product(row, row) + product(column, column);
    }
    __device__ double distance(long long row, long long column) const {
        return fmax(self_terms(row, column) - 2 * product(row, column), 0.0);
    }

    // The weighted sum of the values or the slopes of one kind of term.
    template <bool RADIAL, bool SLOPES> __device__ double sum(double input) const {
        double total = 0;
        UNROLL_BY(1) for (int i = RADIAL ? 0 : radial_count; i < (RADIAL ? radial_count : term_count); i++) {
            const Constants<double> known = terms[i].wide;
            with_formula<RADIAL>(terms[i], [&](auto formula) {
                const double x = known.factor * input;
                total += known.weight * (SLOPES ? formula.slope(x, known) : formula.value(x, known));
            });
        }
        return total;
    }
    __device__ double value(long long row, long long column) const {
        return sum<true, false>(distance(row, column)) + sum<false, false>(product(row, column));
    }
};

struct Density {
    Outer outer;
    double *density;
    // Four arrays, of each row's share of the trace, the purity, the sum of D, and the entries of G that are not finite.
    double *shares;
};

__device__ inline void loss_density(const Density &p) {
    const long long row = warp_index(), size = p.outer.size;
    if (row >= size) return;
    double trace = 0, purity = 0, distances = 0, overflows = 0;
    // Each warp finds the trace for itself, which saves two launches.
    for (long long column = lane(); column < size; column += WARP) {
        const double own = p.outer.value(column, column);
        trace += own;
        if (column == row) p.shares[row] = own;
    }
    trace = warp_sum(trace);
    for (long long column = lane(); column < size; column += WARP) {
        const double density = p.density[row * size + column] = p.outer.value(row, column) / trace;
        purity += density * density;
        distances += p.outer.distance(row, column);
        overflows += !isfinite(p.outer.product(row, column));
    }
    purity = warp_sum(purity), distances = warp_sum(distances), overflows = warp_sum(overflows);
    if (lane() > 0) return;
    p.shares[size + row] = purity, p.shares[2 * size + row] = distances, p.shares[3 * size + row] = overflows;
}

struct LossGradient {
    // The terms' weights hold the constant factors of their slopes.
    Outer outer;
    // If the density is absent, the slope in every distance is `per_distance`. The barrier may be absent.
    const double *density, *barrier;
    double *upstream;
    double per_distance, per_density, trace, through_trace, resolution;
};

__device__ inline void loss_gradient(const LossGradient &p) {
    const long long row = warp_index(), size = p.outer.size;
    if (row >= size) return;
    double through_self_term = 0;
    for (long long column = lane(); column < size; column += WARP) {
        const long long index = row * size + column;
        double by_distance = p.per_distance, by_product = 0;
        if (p.density) {
            const double distance = p.outer.distance(row, column), plain = p.per_density * p.density[index];
            const double barrier = p.barrier ? p.barrier[index] : 0;
            const double by_kernel = (plain - barrier - (row == column ? p.through_trace : 0)) / p.trace;
            const bool resolved = distance > p.resolution * p.outer.self_terms(row, column);
            by_distance = p.outer.sum<true, true>(distance) * (resolved ? by_kernel : plain / p.trace);
            by_product = p.outer.sum<false, true>(p.outer.product(row, column)) * by_kernel;
        }
        if (row == column) by_distance = 0;
        through_self_term += by_distance;
        p.upstream[index] = by_product - 2 * by_distance;
    }
    through_self_term = warp_sum(through_self_term);
    if (lane() == row % WARP) p.upstream[row * size + row] += 2 * through_self_term;
}

struct ReduceRows {
    const double *values;
    double *results;
    long long rows, columns;
    // Whether a row's result is its largest magnitude, and not its sum.
    int largest;
};

__device__ inline void reduce_rows(const ReduceRows &p) {
    const long long row = warp_index();
    if (row >= p.rows) return;
    const auto combine = [&](double a, double b) { return p.largest ? fmax(a, fabs(b)) : a + b; };
    double result = 0;
    for (long long column = lane(); column < p.columns; column += WARP) {
        result = combine(result, p.values[row * p.columns + column]);
    }
    result = across_warp(result, combine);
    if (lane() == 0) p.results[row] = result;
}

struct AddTranspose {
    double *matrix;
    long long size;
};

__device__ inline void add_transpose(const AddTranspose &p) {
    const long long index = thread_index(), row = index / p.size, column = index % p.size;
    if (row >= p.size || column > row) return;
    double &lower = p.matrix[index], &upper = p.matrix[column * p.size + row];
    const double sum = lower + upper;
    lower = sum, upper = sum;
}

struct SymmetricWindow {
    const double *matrix;
    double *output;
    // The largest magnitude in the matrix. The output is in units of twice that.
    const double *largest;
    long long size, first_row, first_column, rows, columns;
};

// Some rows and columns of a square matrix plus its transpose.
__device__ inline void symmetric_window(const SymmetricWindow &p) {
    const long long index = thread_index();
    if (index >= p.rows * p.columns) return;
    const long long row = p.first_row + index / p.columns, column = p.first_column + index % p.columns;
    const double a = p.matrix[row * p.size + column], b = p.matrix[column * p.size + row];
    p.output[index] = *p.largest > 0 ? 0.5 * (a / *p.largest + b / *p.largest) : 0;
}

struct WideProduct {
    const double *left, *right;
    double *output;
    // For each factor, along the index that the result keeps and along the one that is summed over.
    long long left_strides[2], right_strides[2];
    long long rows, columns, inner_count;
    // Whether both triangles are to be the lower one.
    int symmetric;
};

__device__ inline void wide_product(const WideProduct &p) {
    const long long index = thread_index(), row = index / p.columns, column = index % p.columns;
    if (row >= p.rows || (p.symmetric && column > row)) return;
    const double *left = p.left + row * p.left_strides[0], *right = p.right + column * p.right_strides[0];
    double sum = 0;
    for (long long i = 0; i < p.inner_count; i++) sum += left[i * p.left_strides[1]] * right[i * p.right_strides[1]];
    p.output[index] = sum;
    if (p.symmetric) p.output[column * p.columns + row] = sum;
}
