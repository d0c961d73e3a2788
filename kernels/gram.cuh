// The pooled pair sum. A warp keeps its rows in registers and walks through one chunk of the columns.
// Warps share nothing, and each partial sum has one writer, so the order of every sum is fixed.
#pragma once

#include "tiles.cuh"

// Kernels in one launch.
constexpr int MOST_TERMS = 4;

// A piece is the part of a segment within 32 rows, or within a chunk of columns. Its number is the
// segment's plus that of the 32 rows or of the chunk, so a segment's pieces are consecutive.
struct Gram {
    Pairs pairs;
    // By kernel, row piece and column piece. Zero beforehand.
    Global<double> pieces;
    int row_pieces, column_pieces;
    // Both sides are one block: later panels are left out, and a panel with itself counts half.
    int triangle;
    // Only sums within a bag are wanted.
    int diagonal;
};

struct Span {
    int begin, end;
};

// The columns that a warp with these rows has to visit.
__device__ inline Span columns_to_visit(const Gram &p, Span rows) {
    const Block &columns = p.pairs.columns;
    Span span = {static_cast<int>(blockIdx.y) * p.pairs.chunk, 0};
    span.end = min(span.begin + p.pairs.chunk, columns.bounds[columns.segments]);
    if (p.triangle) span.end = min(span.end, (rows.begin / PANEL + 1) * PANEL);
    if (p.diagonal) {
        const int first_bag = p.pairs.rows.bags[p.pairs.rows.segment_at[rows.begin]];
        const int last_bag = p.pairs.rows.bags[p.pairs.rows.segment_at[rows.end - 1]];
        while (span.begin < span.end && columns.bags[columns.segment_at[span.begin]] < first_bag) {
            span.begin = columns.bounds[columns.segment_at[span.begin] + 1];
        }
        while (span.begin < span.end && columns.bags[columns.segment_at[span.end - 1]] > last_bag) {
            span.end = columns.bounds[columns.segment_at[span.end - 1]];
        }
    }
    return span;
}

// Weighs the sums of 32 rows, one to a lane, and adds them up by segment.
template <class Real> struct RowPooling {
    Real weight;
    // The lanes before this one that have the same segment.
    int behind;
    // The piece that this lane writes, as the last of its segment, or -1.
    int piece;

    __device__ void locate(const Block &rows, int row) {
        const int segment = rows.segment_at[row];
        behind = min(lane(), row - rows.bounds[segment]);
        piece = lane() == WARP - 1 || rows.segment_at[row + 1] != segment ? segment + row / WARP : -1;
    }

    __device__ Real pool(Real sum) const {
        sum *= weight;
        UNROLL for (int distance = 1; distance < WARP; distance *= 2) {
            const Real earlier = __shfl_up_sync(ALL_LANES, sum, distance);
            if (distance <= behind) sum += earlier;
        }
        return sum;
    }
};

// A lane's sums over columns, for each kernel and row. They have two levels, of at most 16 terms each, which
// bounds their rounding error even when all terms are equal. Registers cannot be indexed by kernel.
template <class Real, int ROWS, bool ONE_GAUSSIAN> struct RowSums {
    Real registers[2][ROWS];

    __device__ Real &at(int level, int term, int i) {
        if constexpr (ONE_GAUSSIAN) {
            return registers[level][i];
        } else {
            __shared__ Real memory[2][MOST_TERMS][ROWS][THREADS];
            return memory[level][term][i][threadIdx.x];
        }
    }
    __device__ Real &recent(int term, int i) { return at(0, term, i); }
    __device__ Real &total(int term, int i) { return at(1, term, i); }
};

template <class Tile, bool ONE_GAUSSIAN> __device__ inline void gram(const Gram &p) {
    using Real = typename Tile::Real;
    constexpr int ROWS = Tile::ROWS, HEIGHT = 8 * ROWS, HALVES = ROWS / 4;
    const Block &rows = p.pairs.rows, &columns = p.pairs.columns;
    const int first_row = warp_index() * HEIGHT, terms = ONE_GAUSSIAN ? 1 : p.pairs.term_count;
    if (first_row >= rows.bounds[rows.segments]) return;
    const Span span = columns_to_visit(p, {first_row, first_row + HEIGHT});
    if (span.begin >= span.end) return;
    const int own_panel = p.triangle ? first_row / PANEL * PANEL : span.end;

    Tile tile(p.pairs, first_row);
    RowPooling<Real> pooling[HALVES];
    const auto locate_rows = [&] {
        UNROLL for (int half = 0; half < HALVES; half++) {
            pooling[half].locate(rows, first_row + half * WARP + lane());
            pooling[half].weight = tile.row_weight(first_row + half * WARP + lane());
        }
    };
    // The other kernels have no registers to keep this in.
    if (ONE_GAUSSIAN) locate_rows();
    RowSums<Real, ROWS, ONE_GAUSSIAN> sums;
    UNROLL_BY(1) for (int term = 0; term < terms; term++) {
        UNROLL for (int i = 0; i < ROWS; i++) sums.recent(term, i) = sums.total(term, i) = 0;
    }

    const auto add_group = [&](const typename Tile::Columns &group, int count) {
        Real e[ROWS][2];
        tile.exponents(group, e);
        const Real weights[2] = {own_column(0) < count ? group.weights[0] : 0,
                                 own_column(1) < count ? group.weights[1] : 0};
        const auto add = [&](auto formula, int term, const Constants<Real> &constants) {
            UNROLL for (int i = 0; i < ROWS; i++) {
                Real sum = sums.recent(term, i);
                UNROLL for (int j = 0; j < 2; j++) {
                    sum += weights[j] * formula.value(constants.factor * e[i][j], constants);
                }
                sums.recent(term, i) = sum;
            }
        };
        if constexpr (ONE_GAUSSIAN) {
            add(PowerOfTwo{}, 0, {1, 1, {}});
        } else {
            UNROLL_BY(1) for (int term = 0; term < terms; term++) {
                const Constants<Real> constants = p.pairs.terms[term].constants(Real{});
                with_formula<Tile::RADIAL>(p.pairs.terms[term], [&](auto formula) { add(formula, term, constants); });
            }
        }
    };

    int column = span.begin;
    // Each group is loaded while the one before it is computed.
    typename Tile::Columns ahead = tile.load(column);
    for (int segment = columns.segment_at[column]; column < span.end; segment++) {
        const int segment_end = min(columns.bounds[segment + 1], span.end);
        while (column < segment_end) {
            const Real share = column < own_panel ? 1.0f : 0.5f;
            const int stop = min(min(column + PANEL, segment_end), column < own_panel ? own_panel : span.end);
            UNROLL_BY(1) while (column < stop) {
                const typename Tile::Columns group = ahead;
                const int count = min(GROUP, stop - column);
                column += count;
                ahead = tile.load(column);
                add_group(group, count);
            }
            UNROLL_BY(1) for (int term = 0; term < terms; term++) {
                UNROLL for (int i = 0; i < ROWS; i++) {
                    sums.total(term, i) += share * sums.recent(term, i);
                    sums.recent(term, i) = 0;
                }
            }
        }
        if (!ONE_GAUSSIAN) locate_rows();
        UNROLL_BY(1) for (int term = 0; term < terms; term++) {
            UNROLL for (int half = 0; half < HALVES; half++) {
                Real shares[4];
                UNROLL for (int i = 0; i < 4; i++) {
                    shares[i] = sums.total(term, 4 * half + i);
                    sums.total(term, 4 * half + i) = 0;
                }
                const Real sum = pooling[half].pool(finish_four_sums(shares));
                if (pooling[half].piece >= 0) {
                    const long long row = term * p.row_pieces + pooling[half].piece;
                    p.pieces[row * p.column_pieces + segment + blockIdx.y] = sum;
                }
            }
        }
    }
}

struct SumPieces {
    // outer x pieces x inner
    const double *input;
    // outer x segments x inner
    double *output;
    const int *bounds;
    // The positions that a piece can span.
    int unit;
    int outer, pieces, segments, inner;
};

// Adds up each segment's pieces, along one axis.
__device__ inline void sum_pieces(const SumPieces &p) {
    const long long index = thread_index(), outer = index / p.inner / p.segments;
    if (outer >= p.outer) return;
    const int segment = index / p.inner % p.segments;
    const int first = p.bounds[segment] / p.unit, last = (p.bounds[segment + 1] - 1) / p.unit;
    const double *pieces = p.input + (outer * p.pieces + segment) * p.inner + index % p.inner;
    double sum = 0;
    UNROLL_BY(16) for (long long piece = first; piece <= last; piece++) sum += pieces[piece * p.inner];
    p.output[index] = sum;
}

struct AddSums {
    // By kernel, row segment and column segment.
    const double *sums;
    const int *row_bags, *column_bags;
    // For each kernel, a matrix by bag and bag, which several may share.
    double *totals[MOST_TERMS];
    double weights[MOST_TERMS];
    long long strides[2];
    int terms, rows, columns;
};

// No two segments of a block have the same bag, so each total has one writer.
__device__ inline void add_sums(const AddSums &p) {
    const long long index = thread_index(), count = static_cast<long long>(p.rows) * p.columns;
    if (index >= count) return;
    const long long entry =
        p.row_bags[index / p.columns] * p.strides[0] + p.column_bags[index % p.columns] * p.strides[1];
    UNROLL for (int term = 0; term < MOST_TERMS; term++) {
        if (term < p.terms) p.totals[term][entry] += p.weights[term] * p.sums[term * count + index];
    }
}
