// The pulls of gradient.cuh on the tensor cores. With t = w_y * slope for 16 columns, one product gives the sums of
// t y and of t, and the pull is the first less x times the second. The layout in which `mma` leaves the exponents
// is the one in which it takes t, so no pair leaves its lane's registers.
#pragma once

#include "gradient.cuh"

// The columns and the features of one product. Columns start at a multiple of 16.
constexpr int SOURCE_COLUMNS = 2 * GROUP, OCTET = 8;
// t and y are scaled up to this, so that f16 keeps as much of the small ones as it can.
constexpr float LARGEST_OPERAND = 0x1p15f;

__device__ inline void split_pair(float first, float second, unsigned &high, unsigned &low) {
    high = to_halves(first, second);
    low = to_halves(first - from_half(high), second - from_half(high >> 16));
}

struct SplitSources {
    Global<const float> narrow;
    // For each 16 columns and each octet, the right operand of `mma`, lane by lane.
    Global<Halves> sources;
    int panels, dim, octets;
    float scale;
};

__device__ inline void split_sources(const SplitSources &p) {
    const int feature = warp_index() % p.octets * OCTET + lane() / 4;
    const int column = warp_index() / p.octets * SOURCE_COLUMNS + own_column(0);
    if (column >= p.panels * PANEL) return;
    Halves halves = {};
    if (feature < p.dim) {
        const float *y = p.narrow + lane_offset(column, point_height(p.dim)) + feature * PANEL;
        UNROLL for (int pair = 0; pair < 2; pair++) {
            split_pair(p.scale * y[GROUP * pair], p.scale * y[GROUP * pair + 1], halves.high[pair], halves.low[pair]);
        }
    }
    p.sources[thread_index()] = halves;
}

// The sums of a lane's four rows, for some octets of the features. More features take more blocks, along z.
template <int OCTETS> struct TensorPulls {
    // Of two features in each octet.
    float moments[OCTETS][4][2] = {};
    // Of t within this segment, whose terms all have one sign.
    float recent[4] = {};

    // What is wanted too seldom to take registers. Its sums are of the earlier segments.
    struct Kept {
        Four<float> weights, totals, masses;
        Four<int> upstream_rows;
    };
    __device__ static Kept &kept() {
        __shared__ Kept memory[THREADS];
        return memory[threadIdx.x];
    }

    __device__ void end_segment(const float (&factors)[4], int columns) {
        // f16 may lose 2^-25 of each t, which is the rounding error that a mass of this much has.
        constexpr float LEAST_MASS = 2;
        Kept &sums = kept();
        UNROLL for (int i = 0; i < 4; i++) {
            sums.totals.at[i] += factors[i] * recent[i];
            sums.masses.at[i] += fabsf(factors[i]) * (fabsf(recent[i]) + LEAST_MASS * columns);
            recent[i] = 0;
        }
    }

    // Each product starts from 0 and ends with its large terms, since tensor cores truncate as they add.
    __device__ void add(const RowFragments<4> &t, const Halves *sources, const float (&factors)[4]) {
        constexpr unsigned ONES = 0x3c003c00;
        UNROLL for (int m = 0; m < 2; m++) {
            float sums[4] = {};
            mma(sums, t.low[m], ONES, ONES);
            mma(sums, t.high[m], ONES, ONES);
            recent[2 * m] += sums[0], recent[2 * m + 1] += sums[2];
        }
        UNROLL for (int octet = 0; octet < OCTETS; octet++) {
            const Halves y = sources[octet * WARP];
            UNROLL for (int m = 0; m < 2; m++) {
                float sums[4] = {};
                mma(sums, t.low[m], y.high[0], y.high[1]);
                mma(sums, t.high[m], y.low[0], y.low[1]);
                mma(sums, t.high[m], y.high[0], y.high[1]);
                UNROLL for (int c = 0; c < 4; c++) {
                    moments[octet][2 * m + c / 2][c % 2] += factors[2 * m + c / 2] * sums[c];
                }
            }
        }
    }

    __device__ void write(const Gradient &p, int first_row) const {
        const int dim = p.pairs.dim, row = first_row + own_row(0);
        const float *points = p.pairs.rows.narrow + lane_offset(row, point_height(dim));
        const float unit = reciprocal(p.source_scale);
        const Four<float> weights = kept().weights, totals = kept().totals, masses = kept().masses;
        const auto write_line = [&](int line, auto value) {
            Four<float> values;
            UNROLL for (int i = 0; i < 4; i++) values.at[i] = value(i);
            *reinterpret_cast<Four<float> *>(pulls_on<float>(p, row) + line * PANEL) = values;
        };
        UNROLL for (int c = 0; c < 2 * OCTETS; c++) {
            const int feature = (blockIdx.z * OCTETS + c / 2) * OCTET + own_column(c % 2);
            if (feature >= dim) continue;
            const Four<float> x = load_four(points + feature * PANEL);
            write_line(feature, [&](int i) {
                // Rounded as the columns were, a point does not pull on itself.
                unsigned high, low;
                split_pair(p.source_scale * x.at[i], 0, high, low);
                const float rounded = from_half(high) + from_half(low);
                return weights.at[i] * (unit * fmaf(-totals.at[i], rounded, moments[c / 2][i][c % 2]));
            });
        }
        if (blockIdx.z > 0 || lane() % 4 > 0) return;
        write_line(dim, [&](int i) { return fabsf(weights.at[i]) * masses.at[i]; });
        write_line(dim + 1, [&](int i) { return weights.at[i] * totals.at[i]; });
    }
};

// Each kernel's slope is at most 1 here, since those with a cusp never reach the tensor cores.
template <int STEPS, int OCTETS, bool ONE_GAUSSIAN> __device__ inline void tensor_gradient(const Gradient &p) {
    using Tile = TensorTile<STEPS, 4, ONE_GAUSSIAN ? Operands::FOLDED : Operands::SPLIT>;
    constexpr int ALL_OCTETS = STEPS * STEP / OCTET;
    const Block &rows = p.pairs.rows, &columns = p.pairs.columns;
    const int first_row = warp_index() * WARP;
    if (first_row >= rows.panels * PANEL) return;

    const Tile tile(p.pairs, first_row);
    TensorPulls<OCTETS> pulls;
    pulls.kept() = {};
    UNROLL for (int i = 0; i < 4; i++) {
        const int row = first_row + own_row(i);
        pulls.kept().upstream_rows.at[i] = rows.segment_at[row] * columns.segments;
        pulls.kept().weights.at[i] = tile.row_weight(row) * (ONE_GAUSSIAN ? p.pairs.terms[0].narrow.weight : 1);
    }
    const int first_octet = ALL_OCTETS > OCTETS ? blockIdx.z * OCTETS : 0;
    int begin = blockIdx.y * p.pairs.chunk;
    const int chunk_end = min(begin + p.pairs.chunk, columns.bounds[columns.segments]);
    while (begin < chunk_end) {
        const int segment = columns.segment_at[begin];
        const int end = min(columns.bounds[segment + 1], chunk_end);
        float heaviest = 1e-30f;
        UNROLL_BY(1) for (int column = begin + lane(); column < end; column += WARP) {
            heaviest = fmaxf(heaviest, Tile::weight_of(columns.norms[column]));
        }
        heaviest = across_warp(heaviest, [](float a, float b) { return fmaxf(a, b); });
        const float unit = heaviest * (ONE_GAUSSIAN ? 1 : p.pairs.term_count) / LARGEST_OPERAND;
        const float scale = reciprocal(unit);
        float factors[4];
        UNROLL for (int i = 0; i < 4; i++) {
            factors[i] = unit * static_cast<float>(p.upstream[pulls.kept().upstream_rows.at[i] + segment]);
        }
        UNROLL_BY(1) for (int first = begin & -SOURCE_COLUMNS; first < end; first += SOURCE_COLUMNS) {
            RowFragments<4> t;
            UNROLL for (int half = 0; half < 2; half++) {
                const typename Tile::Columns group = tile.load(first + GROUP * half);
                float e[4][2], slopes[4][2], weights[2];
                tile.exponents(group, e);
                if constexpr (ONE_GAUSSIAN) {
                    UNROLL for (int c = 0; c < 8; c++) slopes[c / 2][c % 2] = power_of_two(e[c / 2][c % 2]);
                } else {
                    sum_slopes<true>(p.pairs, e, slopes);
                }
                UNROLL for (int j = 0; j < 2; j++) {
                    const unsigned place = first + GROUP * half + own_column(j) - begin;
                    weights[j] = place < static_cast<unsigned>(end - begin) ? scale * group.weights[j] : 0;
                }
                UNROLL for (int i = 0; i < 4; i++) {
                    unsigned &high = t.high[i / 2][2 * half + i % 2], &low = t.low[i / 2][2 * half + i % 2];
                    split_pair(weights[0] * slopes[i][0], weights[1] * slopes[i][1], high, low);
                }
            }
            const int source = first * (ALL_OCTETS * WARP / SOURCE_COLUMNS) + first_octet * WARP + lane();
            pulls.add(t, p.sources + source, factors);
        }
        pulls.end_segment(factors, end - begin);
        begin = end;
    }
    pulls.write(p, first_row);
}
