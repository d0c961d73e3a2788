// Points in device memory, and the kernels that put them there. src/engine/cuda/arguments.rs mirrors the
// structs that kernels take, here and in the other files.
#pragma once

#include "hardware.cuh"

constexpr int PANEL = 64;
// Features in one tensor-core step.
constexpr int STEP = 16;

// Four features of a point, as pairs of f16: x = high + low.
struct alignas(16) Halves {
    unsigned high[2], low[2];
};

// -|x|^2/2 = norm + rest, where `norm` comes from the high halves alone.
struct alignas(16) Norms {
    float norm;
    // weight * 2^rest, which lets the Gaussian leave `rest` out of its exponent.
    float folded_weight;
    float weight;
    float rest;
};

// Consecutive panels of one form. A position counts lanes from the first panel.
struct Block {
    // Panels as src/engine/panels.rs lays them out. Either may be absent.
    const float *narrow;
    const double *wide;
    // By position, if the tensor cores are to read the block; they go on for a panel of zeros past its end.
    const Halves *halves;
    const Norms *norms;
    // Segment s is the positions from bounds[s] up to bounds[s + 1], and belongs to bags[s].
    const int *bounds, *bags;
    // By position. Unused lanes, which have a weight of 0, count to the last segment.
    const int *segment_at;
    int segments, panels;

    __device__ const float *lines(float) const { return narrow; }
    __device__ const double *lines(double) const { return wide; }
};

// Where a position's first value lies, in panels of `height` lines.
__device__ inline long long lane_offset(int position, int height) {
    return static_cast<long long>(position / PANEL) * height * PANEL + position % PANEL;
}

// A panel of points has the coordinates, a line that the GPU does not read, and the weights.
__device__ inline int point_height(int dim) { return dim + 2; }
__device__ inline int weight_line(int dim) { return dim + 1; }

struct SplitPoints {
    const float *narrow;
    Halves *halves;
    Norms *norms;
    int panels, dim, steps;
    // High halves are whole multiples of 1 / grid.
    float grid;
};

// Tensor cores truncate as they add. With the high halves on a grid and the norm on its square, every
// partial sum of norm + high . high fits 24 bits, so nothing is lost where the terms cancel.
extern "C" __global__ void split_points(const SplitPoints p) {
    const int position = thread_index();
    if (position >= (p.panels + 1) * PANEL) return;
    const bool inside = position < p.panels * PANEL;
    const float *x = p.narrow + (inside ? lane_offset(position, point_height(p.dim)) : 0);
    const int quartets = p.steps * STEP / 4;
    double of_high = 0, of_both = 0;
    for (int quartet = 0; quartet < quartets; quartet++) {
        Halves halves = {};
        UNROLL for (int i = 0; i < 4; i++) {
            const int feature = 4 * quartet + i;
            const float value = inside && feature < p.dim ? x[feature * PANEL] : 0.0f;
            const unsigned high = to_half(rintf(value * p.grid) / p.grid);
            const unsigned low = to_half(value - from_half(high));
            halves.high[i / 2] |= high << (i % 2 * 16);
            halves.low[i / 2] |= low << (i % 2 * 16);
            const double coarse = from_half(high), fine = coarse + from_half(low);
            of_high -= 0.5 * coarse * coarse;
            of_both -= 0.5 * fine * fine;
        }
        p.halves[position * quartets + quartet] = halves;
    }
    const double square_grid = static_cast<double>(p.grid) * p.grid;
    const float norm = rint(of_high * square_grid) / square_grid;
    const float weight = inside ? x[weight_line(p.dim) * PANEL] : 0.0f;
    const double rest = of_both - norm;
    p.norms[position] = {norm, static_cast<float>(weight * exp2(rest)), weight, static_cast<float>(rest)};
}

struct PackRows {
    const float *rows;
    // By row, or absent for equal weights within each bag.
    const double *weights;
    // The number of rows in each segment's bag.
    const int *bag_sizes;
    const int *segment_at;
    // Just one of the two is written.
    float *narrow;
    double *wide;
    double scale;
    int count, panels, dim;
};

// Panels from row-major points that are already on the device.
extern "C" __global__ void pack_rows(const PackRows p) {
    const int height = point_height(p.dim);
    const long long index = thread_index();
    if (index >= static_cast<long long>(p.panels) * height * PANEL) return;
    const int line = index / PANEL % height, row = index / PANEL / height * PANEL + index % PANEL;
    double value = 0;
    if (row < p.count && line < p.dim) {
        value = p.scale * p.rows[static_cast<long long>(row) * p.dim + line];
    } else if (row < p.count && line == weight_line(p.dim)) {
        value = p.weights ? p.weights[row] : 1.0 / p.bag_sizes[p.segment_at[row]];
    }
    if (p.narrow) {
        p.narrow[index] = value;
    } else {
        p.wide[index] = value;
    }
}
