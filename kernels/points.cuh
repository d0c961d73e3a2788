// Points in device memory, and their halves for the tensor cores. src/engine/cuda/arguments.rs mirrors the
// structs that kernels take, here and in the other files.
#pragma once

#include "hardware.cuh"

constexpr int PANEL = 64;
// Features in one tensor-core step.
constexpr int STEP = 16;

// Four numbers, as pairs of f16: x = high + low.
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
    Global<const float> narrow;
    Global<const double> wide;
    // By position, if the tensor cores are to read the block; they go on for a panel of zeros past its end.
    Global<const Halves> halves;
    Global<const Norms> norms;
    // Segment s is the positions from bounds[s] up to bounds[s + 1], and belongs to bags[s].
    Global<const int> bounds, bags;
    // By position. Unused lanes, which have a weight of 0, count to the last segment.
    Global<const int> segment_at;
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
    Global<const float> narrow;
    Global<Halves> halves;
    Global<Norms> norms;
    int panels, dim, steps;
    // High halves are whole multiples of 1 / grid, near the centre.
    float grid;
    // Each feature is shifted by up to half of this.
    float dither;
};

// A fixed number from -1/2 to 1/2 for each feature, with no pattern among them.
__device__ inline double scattered(unsigned feature) {
    unsigned bits = (feature + 1) * 0x9e3779b9u;
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return (bits ^ bits >> 16) * 0x1p-32 - 0.5;
}

// Four neighbouring lanes take a point. src/engine/cuda/arithmetic.rs explains the grid and the dither.
__device__ inline void split_points(const SplitPoints &p) {
    // f16 holds no more.
    constexpr float LARGEST_COORDINATE = 60000;
    // Beyond this |x|^2 the grid is twice as coarse, and so on for each doubling of |x|.
    constexpr float FINEST_REACH = 250;
    const int position = thread_index() / 4, quartets = p.steps * STEP / 4;
    if (position >= (p.panels + 1) * PANEL) return;
    const int dim = position < p.panels * PANEL ? p.dim : 0;
    const float *x = p.narrow + (dim ? lane_offset(position, point_height(dim)) : 0);
    const auto coordinate = [&](int feature) { return clamped(x[feature * PANEL], LARGEST_COORDINATE); };
    const auto of_point = [](double share) {
        share += __shfl_xor_sync(ALL_LANES, share, 1);
        return share + __shfl_xor_sync(ALL_LANES, share, 2);
    };

    float square = 0, grid = p.grid, unit = 1 / p.grid;
    for (int feature = lane() % 4; feature < dim; feature += 4) square += coordinate(feature) * coordinate(feature);
    for (square = of_point(square); square > FINEST_REACH; square /= 4) grid /= 2, unit *= 2;

    double of_high = 0, of_both = 0;
    for (int quartet = lane() % 4; quartet < quartets; quartet += 4) {
        Halves halves = {};
        UNROLL for (int i = 0; i < 4; i++) {
            const int feature = 4 * quartet + i;
            const double value = feature < dim ? coordinate(feature) + p.dither * scattered(feature) : 0;
            const unsigned high = to_half(rintf(static_cast<float>(value) * grid) * unit);
            const double coarse = from_half(high);
            const unsigned low = to_half(value - coarse);
            const double fine = coarse + from_half(low);
            halves.high[i / 2] |= high << (i % 2 * 16);
            halves.low[i / 2] |= low << (i % 2 * 16);
            of_high -= 0.5 * coarse * coarse;
            of_both -= 0.5 * fine * fine;
        }
        p.halves[static_cast<long long>(position) * quartets + quartet] = halves;
    }
    const float norm = rint(of_point(of_high) * grid * grid) * unit * unit;
    const double rest = of_point(of_both) - norm;
    const float weight = dim ? x[weight_line(dim) * PANEL] : 0.0f;
    // Only a point whose Gaussians are all 0 has a large rest.
    const float folded_weight = weight * exp2(clamped(rest, 30.0));
    if (lane() % 4 == 0) p.norms[position] = {norm, folded_weight, weight, static_cast<float>(rest)};
}
