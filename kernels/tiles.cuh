// The exponents between a warp's rows and a group of eight columns, in each kind of arithmetic.
//
// All kinds share the tensor cores' layout: lane 4g + t has columns 2t and 2t + 1, and rows 4g to 4g + 3 of
// every 32. A group may start at any position, so it need never straddle two bags.
#pragma once

#include "formulas.cuh"
#include "points.cuh"

constexpr int GROUP = 8;

// What the Gram and the gradient both take.
struct Pairs {
    Block rows, columns;
    Global<const Term> terms;
    // One unit of the panels' coordinates, in those where the exponent is -r^2/2 or x.y.
    double unit;
    int term_count, dim;
    // The columns that one warp visits, a multiple of PANEL.
    int chunk;
};

// A lane's row number `i` within its warp's rows.
__device__ inline int own_row(int i) { return i / 4 * WARP + lane() / 4 * 4 + i % 4; }

__device__ inline int own_column(int j) { return lane() % 4 * 2 + j; }

enum class Operands {
    // The high halves alone.
    PLAIN,
    SPLIT,
    // Split, with the rest of the norms in the weights. Only for one Gaussian.
    FOLDED,
};

// One step of a lane's rows, as the left operands of `mma`. Rows 2m and 2m + 1 make operand m.
template <int ROWS> struct RowFragments {
    unsigned high[ROWS / 2][4], low[ROWS / 2][4];

    __device__ void set(int i, const Halves halves) {
        UNROLL for (int pair = 0; pair < 2; pair++) {
            high[i / 2][2 * pair + i % 2] = halves.high[pair];
            low[i / 2][2 * pair + i % 2] = halves.low[pair];
        }
    }

    // The small terms have a sum of their own, or they would be truncated at the size of the large.
    __device__ void add_products(int m, const Halves &y, float (&large)[4], float (&small)[4]) const {
        mma(large, high[m], y.high[0], y.high[1]);
        mma(small, low[m], y.low[0], y.low[1]);
        mma(small, low[m], y.high[0], y.high[1]);
        mma(small, high[m], y.low[0], y.low[1]);
    }
};

// x.y - |x|^2/2 - |y|^2/2 on the tensor cores, for up to STEPS * STEP features.
template <int STEPS, int ROWS_PER_LANE, Operands OPERANDS> struct TensorTile {
    using Real = float;
    static constexpr int ROWS = ROWS_PER_LANE;
    static constexpr bool RADIAL = true;
    // Starting from both norms saves instructions, and is exact wherever the narrowest Gaussian is not 0.
    static constexpr bool NORMS_FIRST = OPERANDS != Operands::SPLIT;

    struct Columns {
        Halves halves[STEPS];
        float norms[2], rests[2], weights[2];
    };

    const Pairs &pairs;
    RowFragments<ROWS> x[STEPS];
    float norms[ROWS], rests[ROWS];

    __device__ TensorTile(const Pairs &pass, int first_row) : pairs(pass) {
        UNROLL for (int i = 0; i < ROWS; i++) {
            const int row = first_row + own_row(i);
            norms[i] = pairs.rows.norms[row].norm;
            rests[i] = pairs.rows.norms[row].rest;
            UNROLL for (int step = 0; step < STEPS; step++) x[step].set(i, halves_of(pairs.rows, row)[4 * step]);
        }
    }

    __device__ static const Halves *halves_of(const Block &block, int position) {
        return block.halves + (position * STEPS * 4 + lane() % 4);
    }

    __device__ static float weight_of(const Norms &point) {
        return OPERANDS == Operands::FOLDED ? point.folded_weight : point.weight;
    }

    __device__ float row_weight(int row) const { return weight_of(pairs.rows.norms[row]); }

    __device__ Columns load(int first) const {
        Columns columns;
        const Halves *halves = halves_of(pairs.columns, first + lane() / 4);
        const Norms *points = pairs.columns.norms + (first + own_column(0));
        UNROLL for (int step = 0; step < STEPS; step++) columns.halves[step] = halves[4 * step];
        UNROLL for (int j = 0; j < 2; j++) {
            const Norms point = points[j];
            columns.norms[j] = point.norm;
            columns.rests[j] = point.rest;
            columns.weights[j] = weight_of(point);
        }
        return columns;
    }

    __device__ void exponents(const Columns &columns, float (&e)[ROWS][2]) const {
        UNROLL for (int m = 0; m < ROWS / 2; m++) {
            float large[4], small[4];
            UNROLL for (int c = 0; c < 4; c++) {
                large[c] = NORMS_FIRST ? norms[2 * m + c / 2] + columns.norms[c % 2] : norms[2 * m + c / 2];
                small[c] = OPERANDS == Operands::SPLIT ? rests[2 * m + c / 2] + columns.rests[c % 2] : 0.0f;
            }
            UNROLL for (int step = 0; step < STEPS; step++) {
                const Halves &y = columns.halves[step];
                if (OPERANDS == Operands::PLAIN) {
                    mma(large, x[step].high[m], y.high[0], y.high[1]);
                } else {
                    x[step].add_products(m, y, large, small);
                }
            }
            UNROLL for (int c = 0; c < 4; c++) {
                const float coarse = NORMS_FIRST ? large[c] : large[c] + columns.norms[c % 2];
                e[2 * m + c / 2][c % 2] = OPERANDS == Operands::PLAIN ? coarse : coarse + small[c];
            }
        }
    }
};

// The same for any number of features. It multiplies its 32 rows by 64 columns at a time, going through the features
// with all sums in registers, and keeps the exponents in shared memory for the groups that follow.
struct DeepTile {
    using Real = float;
    static constexpr int ROWS = 4, WIDTH = 64;
    static constexpr bool RADIAL = true;
    // The small terms' sums restart after this many steps, which keeps their truncation from growing with dim.
    static constexpr int STEPS_PER_SUM = 2;

    struct Columns {
        int first;
        float weights[2];
    };

    const Pairs &pairs;
    int first_row, first_kept = -WIDTH;

    __device__ DeepTile(const Pairs &pass, int row) : pairs(pass), first_row(row) {}

    __device__ float row_weight(int row) const { return pairs.rows.norms[row].weight; }

    __device__ Columns load(int first) const {
        const Norms *points = pairs.columns.norms + (first + own_column(0));
        return {first, {points[0].weight, points[1].weight}};
    }

    // The exponents of this lane's rows.
    __device__ static Four<float> &kept(int column) {
        __shared__ Four<float> memory[THREADS / WARP][WIDTH][WARP / ROWS];
        return memory[threadIdx.x / WARP][column][lane() / 4];
    }

    __device__ void multiply(int first) const {
        const int quartets = (pairs.dim + STEPS_PER_SUM * STEP - 1) / (STEPS_PER_SUM * STEP) * STEPS_PER_SUM * 4;
        const Halves *xs = pairs.rows.halves + (static_cast<long long>(first_row + own_row(0)) * quartets + lane() % 4);
        const Halves *ys = pairs.columns.halves + (static_cast<long long>(first + lane() / 4) * quartets + lane() % 4);
        // The compiler cannot see that this is 0, so it puts the rows in order once, and not before each `mma`.
        const unsigned zero = pairs.dim >> 31;
        float large[WIDTH / GROUP][ROWS / 2][4] = {}, small[WIDTH / GROUP][ROWS / 2][4] = {};
        UNROLL_BY(1) for (int quartet = 0; quartet < quartets; quartet += 4 * STEPS_PER_SUM) {
            RowFragments<ROWS> x[STEPS_PER_SUM];
            UNROLL for (int step = 0; step < STEPS_PER_SUM; step++) {
                UNROLL for (int i = 0; i < ROWS; i++) {
                    Halves row = xs[i * quartets + quartet + 4 * step];
                    UNROLL for (int pair = 0; pair < 2; pair++) row.high[pair] |= zero, row.low[pair] |= zero;
                    x[step].set(i, row);
                }
            }
            UNROLL for (int group = 0; group < WIDTH / GROUP; group++) {
                float recent[ROWS / 2][4] = {};
                UNROLL for (int step = 0; step < STEPS_PER_SUM; step++) {
                    const Halves y = ys[group * GROUP * quartets + quartet + 4 * step];
                    UNROLL for (int m = 0; m < ROWS / 2; m++) x[step].add_products(m, y, large[group][m], recent[m]);
                }
                UNROLL for (int c = 0; c < 2 * ROWS; c++) small[group][c / 4][c % 4] += recent[c / 4][c % 4];
            }
        }
        Norms rows[ROWS];
        UNROLL for (int i = 0; i < ROWS; i++) rows[i] = pairs.rows.norms[first_row + own_row(i)];
        __syncwarp();
        UNROLL for (int c = 0; c < 2 * WIDTH / GROUP; c++) {
            const int group = c / 2, j = c % 2, column = group * GROUP + own_column(j);
            const Norms y = pairs.columns.norms[first + column];
            Four<float> e;
            UNROLL for (int i = 0; i < ROWS; i++) {
                const float coarse = large[group][i / 2][i % 2 * 2 + j] + (rows[i].norm + y.norm);
                e.at[i] = coarse + (small[group][i / 2][i % 2 * 2 + j] + (rows[i].rest + y.rest));
            }
            kept(column) = e;
        }
        __syncwarp();
    }

    // Groups must come in rising order.
    __device__ void exponents(const Columns &columns, float (&e)[ROWS][2]) {
        if (columns.first + GROUP > first_kept + WIDTH) multiply(first_kept = columns.first);
        UNROLL for (int j = 0; j < 2; j++) {
            const Four<float> found = kept(columns.first - first_kept + own_column(j));
            UNROLL for (int i = 0; i < ROWS; i++) e[i][j] = found.at[i];
        }
    }
};

// -|x - y|^2/2 if IS_RADIAL, and else x.y, on the ordinary units and for any number of features.
template <class Number, int ROWS_PER_LANE, bool IS_RADIAL = true> struct OrdinaryTile {
    using Real = Number;
    static constexpr int ROWS = ROWS_PER_LANE;
    static constexpr bool RADIAL = IS_RADIAL;
    // Sums restart after this many features, and Kahan's method adds them, so their error does not grow with dim.
    static constexpr int FEATURES_PER_SUM = 32;

    struct Columns {
        Global<const Real> points[2];
        Real weights[2];
    };

    const Pairs &pairs;
    const Real *rows;
    Real squared_unit;

    __device__ OrdinaryTile(const Pairs &pass, int first_row)
        : pairs(pass), rows(point(pass.rows, first_row + own_row(0))),
          squared_unit((RADIAL ? -0.5 : 1) * pass.unit * pass.unit) {}

    __device__ const Real *point(const Block &block, int position) const {
        return block.lines(Real{}) + lane_offset(position, point_height(pairs.dim));
    }

    __device__ Real row_weight(int row) const { return point(pairs.rows, row)[weight_line(pairs.dim) * PANEL]; }

    __device__ Columns load(int first) const {
        Columns columns;
        UNROLL for (int j = 0; j < 2; j++) {
            columns.points[j] = {point(pairs.columns, min(first + own_column(j), pairs.columns.panels * PANEL - 1))};
            columns.weights[j] = columns.points[j][weight_line(pairs.dim) * PANEL];
        }
        return columns;
    }

    __device__ void exponents(const Columns &columns, Real (&e)[ROWS][2]) const {
        Real excess[ROWS][2] = {};
        UNROLL for (int i = 0; i < ROWS; i++) e[i][0] = e[i][1] = 0;
        for (int first = 0; first < pairs.dim; first += FEATURES_PER_SUM) {
            Real sums[ROWS][2] = {};
            const int end = min(first + FEATURES_PER_SUM, pairs.dim);
            UNROLL_BY(2) for (int feature = first; feature < end; feature++) {
                const Real y[2] = {columns.points[0][feature * PANEL], columns.points[1][feature * PANEL]};
                UNROLL for (int half = 0; half < ROWS / 4; half++) {
                    const Four<Real> x = load_four(rows + feature * PANEL + half * WARP);
                    UNROLL for (int c = 0; c < 8; c++) {
                        const Real difference = x.at[c / 2] - y[c % 2];
                        sums[4 * half + c / 2][c % 2] += RADIAL ? difference * difference : x.at[c / 2] * y[c % 2];
                    }
                }
            }
            // f64 has no need of it, and an infinite sum there would become a NaN.
            if (sizeof(Real) == 4 && pairs.dim > FEATURES_PER_SUM) {
                UNROLL for (int c = 0; c < 2 * ROWS; c++) {
                    Real &total = e[c / 2][c % 2];
                    const Real term = squared_unit * sums[c / 2][c % 2] - excess[c / 2][c % 2], before = total;
                    total += term;
                    excess[c / 2][c % 2] = (total - before) - term;
                }
            } else {
                UNROLL for (int c = 0; c < 2 * ROWS; c++) e[c / 2][c % 2] += squared_unit * sums[c / 2][c % 2];
            }
        }
    }
};
