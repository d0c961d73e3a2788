// Panels from row-major points that are already on the device, as src/engine/packing.rs makes them on the host.
#pragma once

#include "points.cuh"

enum class Element { F64, F32, F16, BF16 };

// A fitted transform of src/bags/transform.rs, by feature. Each step is left out if its table is absent.
struct Transform {
    const double *cofactors;
    // The mean, and the reciprocal of the standard deviation.
    const double (*moments)[2];
    // Rising values and their scores. The last fills the rest of a feature's `knot_count`, which is at least 2.
    const double (*knots)[2];
    int knot_count;

    __device__ double operator()(long long feature, double value) const {
        if (cofactors) value = asinh(clamped(value / cofactors[feature], 1e150));
        if (moments) value = clamped((0.5 * value - 0.5 * moments[feature][0]) * moments[feature][1] * 2, 1e30);
        if (!knots) return value;
        const double(*line)[2] = knots + feature * knot_count;
        for (int lines = knot_count - 1; lines > 1; lines -= lines / 2) {
            if (line[lines / 2][0] <= value) line += lines / 2;
        }
        const double share = (0.5 * value - 0.5 * line[0][0]) / fmax(0.5 * line[1][0] - 0.5 * line[0][0], 0x1p-1022);
        return value < line[1][0] ? line[0][1] + fmax(share, 0.0) * (line[1][1] - line[0][1]) : line[1][1];
    }
};

struct Rows {
    const void *values;
    // By row, or absent for equal weights within each bag.
    const double *weights;
    Transform transform;
    // Absent for the origin.
    const double *centre;
    Element element;

    __device__ double at(long long index) const {
        const auto *halves = static_cast<const unsigned short *>(values);
        switch (element) {
        case Element::F64: return static_cast<const double *>(values)[index];
        case Element::F32: return static_cast<const float *>(values)[index];
        case Element::F16: return from_half(halves[index]);
        default: return __uint_as_float(static_cast<unsigned>(halves[index]) << 16);
        }
    }
};

struct PackRows {
    Rows rows;
    // The segments' bounds, and the number of rows in each one's bag.
    const int *bounds, *bag_sizes;
    int *segment_at;
    // Either may be absent.
    float *narrow;
    double *wide;
    double scale;
    int panels, segments, dim;
};

// A thread takes this many features of a row, which lie together in memory.
constexpr int FEATURES_PER_THREAD = 8;

__device__ inline void pack_rows(const PackRows &p) {
    const long long index = thread_index();
    const int row = index % (p.panels * PANEL), first = index / (p.panels * PANEL) * FEATURES_PER_THREAD;
    if (first >= p.dim) return;
    const bool inside = row < p.bounds[p.segments];
    const auto write = [&](long long line, double narrow, double wide) {
        const long long offset = lane_offset(row, point_height(p.dim)) + line * PANEL;
        if (p.narrow) p.narrow[offset] = inside ? narrow : 0;
        if (p.wide) p.wide[offset] = inside ? wide : 0;
    };
    UNROLL_BY(1) for (int feature = first; feature < min(first + FEATURES_PER_THREAD, p.dim); feature++) {
        const double stored = inside ? p.rows.at(static_cast<long long>(row) * p.dim + feature) : 0;
        const double value = p.rows.transform(feature, stored);
        write(feature, clamped((value - (p.rows.centre ? p.rows.centre[feature] : 0)) * p.scale, 1e15), 0.5 * value);
    }
    if (first > 0) return;
    int segment = 0;
    for (int count = p.segments; count > 1; count -= count / 2) {
        if (p.bounds[segment + count / 2] <= row) segment += count / 2;
    }
    p.segment_at[row] = segment;
    const double weight = inside && p.rows.weights ? p.rows.weights[row] : 1.0 / p.bag_sizes[segment];
    write(weight_line(p.dim), weight, weight);
}
