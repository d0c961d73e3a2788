// The pull of the columns on each row point x: the sum of upstream * w_x w_y * slope * (y - x),
// where y stands for y - x if the kernel is not radial.
//
// A warp has 32 rows and one chunk of the columns. On the ordinary units, it weighs a tile of pairs into its own
// shared memory, and then goes through the features, so the number of features costs no registers.
#pragma once

#include "tiles.cuh"

struct Gradient {
    Pairs pairs;
    // By row segment and column segment.
    Global<const double> upstream;
    // For each chunk, panels of the tile's number type: the pulls, the sums of |term|, and those of the terms.
    Global<void> pulls;
    // The columns as tensor_gradient.cuh takes them, and what their coordinates were multiplied by.
    Global<const Halves> sources;
    float source_scale;
};

__device__ inline int pull_height(int dim) { return dim + 2; }

// A row's first pull from this block's chunk.
template <class Real> __device__ inline Real *pulls_on(const Gradient &p, int row) {
    const int height = pull_height(p.pairs.dim);
    const long long chunk = static_cast<long long>(blockIdx.y) * p.pairs.rows.panels * height * PANEL;
    return static_cast<Real *>(static_cast<void *>(p.pulls)) + chunk + lane_offset(row, height);
}

// The weighted sum of the kernels' slopes, for a lane's four rows and two columns.
template <bool RADIAL, class Real>
__device__ inline void sum_slopes(const Pairs &pairs, const Real (&e)[4][2], Real (&slopes)[4][2]) {
    UNROLL for (int c = 0; c < 8; c++) slopes[c / 2][c % 2] = 0;
    UNROLL_BY(1) for (int term = 0; term < pairs.term_count; term++) {
        const Constants<Real> constants = pairs.terms[term].constants(Real{});
        with_formula<RADIAL>(pairs.terms[term], [&](auto formula) {
            UNROLL for (int c = 0; c < 8; c++) {
                slopes[c / 2][c % 2] += constants.weight * formula.slope(constants.factor * e[c / 2][c % 2], constants);
            }
        });
    }
}

// The columns of a tile: 16 bytes, four times over, for each of four lanes.
template <class Real> constexpr int TILE_WIDTH = 256 / sizeof(Real);
// The padding spreads a column's rows over the banks.
template <class Real> using WeighedTile = Real[WARP][TILE_WIDTH<Real> + 4];

// weighed[own row i][column] = upstream * w_y * slope. Row 4g + i of the warp is stored at 8i + g.
template <class Tile>
__device__ inline void weigh(const Gradient &p, const Tile &tile, const int (&upstream_rows)[4], int first,
                             WeighedTile<typename Tile::Real> &weighed) {
    using Real = typename Tile::Real;
    const Block &columns = p.pairs.columns;
    const int end = first + TILE_WIDTH<Real>;
    int column = first;
    typename Tile::Columns ahead = tile.load(column);
    for (int segment = columns.segment_at[first]; column < end; segment++) {
        const int stop = segment + 1 < columns.segments ? min(columns.bounds[segment + 1], end) : end;
        Real upstream[4];
        UNROLL for (int i = 0; i < 4; i++) upstream[i] = p.upstream[upstream_rows[i] + segment];
        UNROLL_BY(1) while (column < stop) {
            const typename Tile::Columns group = ahead;
            const int count = min(GROUP, stop - column);
            ahead = tile.load(column + count);
            Real e[4][2], slopes[4][2];
            tile.exponents(group, e);
            sum_slopes<Tile::RADIAL>(p.pairs, e, slopes);
            UNROLL for (int c = 0; c < 8; c++) {
                const int i = c / 2, j = c % 2;
                if (own_column(j) < count) {
                    weighed[8 * i + lane() / 4][column - first + own_column(j)] =
                        slopes[i][j] * group.weights[j] * upstream[i];
                }
            }
            column += count;
        }
    }
}

// Adds a weighed tile's pulls to `out`, the lines of this lane's row, or writes them if `fresh`.
template <class Real, bool RADIAL>
__device__ inline void pull(const Pairs &pairs, int row, int first, const WeighedTile<Real> &weighed, Real weight,
                            bool fresh, Real *out) {
    constexpr int VECTORS = TILE_WIDTH<Real> / 16;
    const int quarter = lane() % 4, height = point_height(pairs.dim);
    Four<Real> terms[4][VECTORS];
    Real totals[4] = {}, masses[4] = {};
    UNROLL for (int i = 0; i < 4; i++) {
        UNROLL for (int v = 0; v < VECTORS; v++) {
            terms[i][v] = load_four(&weighed[8 * i + lane() / 4][16 * v + 4 * quarter]);
            UNROLL for (int c = 0; c < 4; c++) {
                totals[i] += terms[i][v].at[c];
                masses[i] += fabs(terms[i][v].at[c]);
            }
        }
    }
    Real &mass = out[pairs.dim * PANEL], &total = out[(pairs.dim + 1) * PANEL];
    total = (fresh ? 0 : total) + weight * finish_four_sums(totals);
    mass = (fresh ? 0 : mass) + weight * finish_four_sums(masses);

    const Real unit = pairs.unit;
    const Real *xs = pairs.rows.lines(Real{}) + lane_offset(row - quarter, height);
    const Real *ys = pairs.columns.lines(Real{}) + lane_offset(first + 4 * quarter, height);
    UNROLL_BY(1) for (int feature = 0; feature < pairs.dim; feature++) {
        const Real before = fresh ? 0 : out[feature * PANEL];
        const Four<Real> x = load_four(xs + feature * PANEL);
        Real sums[4] = {};
        UNROLL for (int v = 0; v < VECTORS; v++) {
            const Four<Real> y = load_four(ys + feature * PANEL + 16 * v);
            UNROLL for (int c = 0; c < 16; c++) {
                const int i = c % 4, j = c / 4;
                sums[i] += terms[i][v].at[j] * (RADIAL ? y.at[j] - x.at[i] : y.at[j]);
            }
        }
        out[feature * PANEL] = before + weight * (unit * finish_four_sums(sums));
    }
}

template <class Tile> __device__ inline void gradient(const Gradient &p) {
    using Real = typename Tile::Real;
    static_assert(Tile::ROWS == 4, "each lane ends up with one row");
    alignas(16) __shared__ WeighedTile<Real> tiles[THREADS / WARP];
    WeighedTile<Real> &weighed = tiles[threadIdx.x / WARP];
    const Block &rows = p.pairs.rows, &columns = p.pairs.columns;
    const int first_row = warp_index() * WARP, row = first_row + lane();
    if (first_row >= rows.panels * PANEL) return;
    Real *out = pulls_on<Real>(p, row);

    const Tile tile(p.pairs, first_row);
    const Real weight = tile.row_weight(row);
    int upstream_rows[4];
    UNROLL for (int i = 0; i < 4; i++) upstream_rows[i] = rows.segment_at[first_row + own_row(i)] * columns.segments;
    const int begin = blockIdx.y * p.pairs.chunk, end = min(begin + p.pairs.chunk, columns.bounds[columns.segments]);
    for (int first = begin; first < end; first += TILE_WIDTH<Real>) {
        weigh(p, tile, upstream_rows, first, weighed);
        __syncwarp();
        pull<Real, Tile::RADIAL>(p.pairs, row, first, weighed, weight, first == begin, out);
        __syncwarp();
    }
}

struct UnpackPulls {
    const double *pulls;
    float *rows;
    // The pulls are in units of the product of these two.
    const double *largest_upstream;
    double factor;
    int count, dim;
};

// Row-major gradients from panels of pulls.
__device__ inline void unpack_pulls(const UnpackPulls &p) {
    const long long index = thread_index(), row = index / p.dim;
    if (row >= p.count) return;
    p.rows[index] = *p.largest_upstream * p.factor *
                    p.pulls[lane_offset(row, pull_height(p.dim)) + index % p.dim * PANEL];
}
