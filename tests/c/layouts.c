/* Every dtype and layout, in and out, against naive sums. */
#include "support.h"

enum { BAGS = 3, ROWS = 45, DIM = 5, ROOM = 4096 };
static const uint64_t OFFSETS[BAGS + 1] = {0, 1, 8, ROWS};
static const double BANDWIDTH = 1.5;

static dk_context *context;
static dk_kernel *kernel;
static double points[ROWS][DIM], weights[ROWS], upstream[BAGS][BAGS], gram[BAGS][BAGS], gradient[ROWS][DIM];

/* Element (0, 0) is `first` elements into its buffer. */
typedef struct {
    ptrdiff_t first, down, across;
} layout;

enum { LAYOUTS = 7 };

static layout nth_layout(int index, ptrdiff_t rows, ptrdiff_t cols) {
    const layout layouts[LAYOUTS] = {
        {0, cols, 1},                     /* row-major */
        {0, 1, rows},                     /* column-major */
        {3, 2 * cols + 3, 2},             /* gaps in and between the rows */
        {1, 1, rows + 5},                 /* padded columns */
        {(rows - 1) * cols, -cols, 1},    /* rows reversed */
        {(cols - 1) * rows, 1, -rows},    /* columns reversed */
        {3 * rows * cols, -3 * cols, -3}, /* both reversed, with gaps */
    };
    return layouts[index];
}

static ptrdiff_t place(layout at, size_t row, size_t col) {
    return at.first + (ptrdiff_t)row * at.down + (ptrdiff_t)col * at.across;
}

/* The test values are sixteenths below 2, which every dtype holds exactly. */
static void store(void *buffer, int32_t dtype, ptrdiff_t index, double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    uint32_t half = value == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - (112u << 23)) >> 13;
    switch (dtype) {
    case DK_F64: ((double *)buffer)[index] = value; break;
    case DK_F32: ((float *)buffer)[index] = single; break;
    default: ((uint16_t *)buffer)[index] = (uint16_t)(dtype == DK_F16 ? half : bits >> 16);
    }
}

static ptrdiff_t bytes_of(int32_t dtype) { return dtype == DK_F64 ? 8 : dtype == DK_F32 ? 4 : 2; }

/* All bits set are a NaN in every dtype, so reading a gap fails the call. */
static dk_matrix lay_out(char *buffer, int32_t dtype, int index, const void *values, size_t rows, size_t cols) {
    layout at = nth_layout(index, (ptrdiff_t)rows, (ptrdiff_t)cols);
    memset(buffer, 0xff, ROOM * sizeof(double));
    for (size_t element = 0; element < rows * cols; element++) {
        store(buffer, dtype, place(at, element / cols, element % cols), ((const double *)values)[element]);
    }
    return (dk_matrix){buffer + at.first * bytes_of(dtype), dtype, rows, cols, at.down, at.across};
}

static dk_matrix_mut blank(char *buffer, int32_t dtype, int index, size_t rows, size_t cols) {
    layout at = nth_layout(index, (ptrdiff_t)rows, (ptrdiff_t)cols);
    for (ptrdiff_t element = 0; element < ROOM; element++) {
        store(buffer, dtype, element, UNTOUCHED);
    }
    return (dk_matrix_mut){buffer + at.first * bytes_of(dtype), dtype, rows, cols, at.down, at.across};
}

static double load(const void *buffer, int32_t dtype, ptrdiff_t index) {
    return dtype == DK_F64 ? ((const double *)buffer)[index] : ((const float *)buffer)[index];
}

/* Whether `out` holds `values`, within a share of the largest, and the rest of its buffer is untouched. */
static bool holds(const char *buffer, dk_matrix_mut out, const void *values, double tolerance) {
    const double *expected = values;
    size_t count = out.rows * out.cols, wrong = 0, written = 0;
    double largest = 0;
    for (size_t element = 0; element < count; element++) {
        largest = fmax(largest, fabs(expected[element]));
    }
    for (size_t element = 0; element < count; element++) {
        ptrdiff_t index = place((layout){0, out.row_stride, out.col_stride}, element / out.cols, element % out.cols);
        wrong += !(fabs(load(out.data, out.dtype, index) - expected[element]) <= tolerance * largest);
    }
    for (ptrdiff_t index = 0; index < ROOM; index++) {
        written += load(buffer, out.dtype, index) != UNTOUCHED;
    }
    return wrong == 0 && written == count;
}

static size_t bag_of(size_t row) { return (row >= OFFSETS[1]) + (row >= OFFSETS[2]); }

static void generate_and_sum_naively(void) {
    uint64_t state = 7;
    double totals[BAGS] = {0};
    for (size_t row = 0; row < ROWS; row++) {
        totals[bag_of(row)] += weights[row] = 0.1 + uniform(&state);
        upstream[row / BAGS % BAGS][row % BAGS] = floor(uniform(&state) * 62 - 31) / 16;
        for (size_t col = 0; col < DIM; col++) {
            points[row][col] = floor(uniform(&state) * 62 - 31) / 16;
        }
    }
    for (size_t x = 0; x < ROWS; x++) {
        for (size_t y = 0; y < ROWS; y++) {
            size_t i = bag_of(x), j = bag_of(y);
            double weight = weights[x] / totals[i] * weights[y] / totals[j];
            double term = weight * gaussian(points[x], points[y], DIM, BANDWIDTH);
            gram[i][j] += term;
            for (size_t col = 0; col < DIM; col++) {
                double pull = term * (points[y][col] - points[x][col]) / (BANDWIDTH * BANDWIDTH);
                gradient[x][col] += (upstream[i][j] + upstream[j][i]) * pull;
            }
        }
    }
}

static void check_outputs(const dk_bags *bags, const dk_matrix *given_upstream, int32_t dtype, int index) {
    char *buffer = malloc(ROOM * sizeof(double));
    dk_matrix_mut out = blank(buffer, dtype, index, ROWS, DIM);
    MUST(dk_bags_points(bags, &out));
    CHECK(holds(buffer, out, points, 0));
    out = blank(buffer, dtype, index, BAGS, BAGS);
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &out, NULL));
    CHECK(holds(buffer, out, gram, 2e-6));
    out = blank(buffer, dtype, index, ROWS, DIM);
    MUST(dk_gram_backward(context, kernel, bags, NULL, given_upstream, NULL, &out, NULL, NULL));
    CHECK(holds(buffer, out, gradient, 50 * 2e-6));
    free(buffer);
}

static void check_input(int32_t dtype, int index) {
    char *buffer = malloc(ROOM * sizeof(double));
    dk_matrix whole = lay_out(buffer, dtype, index, points, ROWS, DIM), list[BAGS];
    for (size_t bag = 0; bag < BAGS; bag++) {
        list[bag] = whole;
        list[bag].data = (const char *)whole.data + (ptrdiff_t)OFFSETS[bag] * whole.row_stride * bytes_of(dtype);
        list[bag].rows = OFFSETS[bag + 1] - OFFSETS[bag];
    }
    dk_bags *by_offsets, *by_list;
    MUST(dk_bags_new(context, &whole, OFFSETS, BAGS, weights, NULL, &by_offsets));
    MUST(dk_bags_from_matrices(context, list, BAGS, weights, NULL, &by_list));
    /* The bags hold copies, so the buffer is free for the upstream gradient. */
    dk_matrix given_upstream = lay_out(buffer, dtype, index, upstream, BAGS, BAGS);
    check_outputs(by_offsets, &given_upstream, DK_F64, (index + dtype) % LAYOUTS);
    check_outputs(by_list, &given_upstream, DK_F32, (index + dtype) % LAYOUTS);
    dk_bags_free(by_list);
    dk_bags_free(by_offsets);
    free(buffer);
}

static void interleaved_rows_keep_the_callers_order(void) {
    double shuffled[ROWS][DIM], expected[ROWS][DIM], ids[ROWS], shuffled_weights[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        size_t source = row * 7 % ROWS;
        memcpy(shuffled[row], points[source], sizeof *points);
        memcpy(expected[row], gradient[source], sizeof *gradient);
        ids[row] = 30.0 - (double)bag_of(source);
        shuffled_weights[row] = weights[source];
    }
    char *buffer = malloc(ROOM * sizeof(double));
    dk_matrix given = lay_out(buffer, DK_F32, LAYOUTS - 1, shuffled, ROWS, DIM);
    dk_matrix given_upstream = {upstream, DK_F64, BAGS, BAGS, BAGS, 1};
    dk_bags *bags;
    MUST(dk_bags_from_number_ids(context, &given, ids, shuffled_weights, NULL, &bags));
    dk_matrix_mut out = blank(buffer, DK_F64, 1, ROWS, DIM);
    dk_options *options = text_option("precision", "double");
    MUST(dk_gram_backward(context, kernel, bags, NULL, &given_upstream, options, &out, NULL, NULL));
    CHECK(holds(buffer, out, expected, 50 * 1e-12));
    dk_options_free(options);
    dk_bags_free(bags);
    free(buffer);
}

static void strides_that_never_move(void) {
    dk_bags *bags;
    double value = 0;
    dk_matrix repeated_row = {points, DK_F64, ROWS, DIM, 0, 1};
    dk_matrix_mut out = {&value, DK_F64, 1, 1, PTRDIFF_MIN, 0};
    MUST(dk_bags_new(context, &repeated_row, (uint64_t[]){0, ROWS}, 1, NULL, NULL, &bags));
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &out, NULL));
    CHECK(fabs(value - 1) <= 2e-6);
    dk_bags_free(bags);
}

static void inputs_whose_elements_overlap(void) {
    const layout layouts[] = {{0, 0, 1}, {0, 1, 0}, {3, 0, 0}, {DIM, 0, -1}, {ROWS, -1, 0}, {0, 1, 1}, {ROWS, -1, 2}};
    double values[2 * ROWS], copy[ROWS][DIM];
    for (size_t index = 0; index < COUNT(values); index++) {
        values[index] = (double)index;
    }
    for (const layout *at = layouts; at < layouts + COUNT(layouts); at++) {
        dk_bags *bags;
        dk_matrix given = {values + at->first, DK_F64, ROWS, DIM, at->down, at->across};
        dk_matrix_mut out = rows_out(*copy, ROWS, DIM);
        MUST(dk_bags_new(context, &given, OFFSETS, BAGS, NULL, NULL, &bags));
        MUST(dk_bags_points(bags, &out));
        size_t wrong = 0;
        for (size_t element = 0; element < ROWS * DIM; element++) {
            wrong += copy[element / DIM][element % DIM] != values[place(*at, element / DIM, element % DIM)];
        }
        CHECK(wrong == 0);
        dk_bags_free(bags);
    }
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    MUST(dk_kernel_gaussian(BANDWIDTH, &kernel));
    generate_and_sum_naively();
    for (int32_t dtype = DK_F64; dtype <= DK_BF16; dtype++) {
        for (int index = 0; index < LAYOUTS; index++) {
            check_input(dtype, index);
        }
    }
    interleaved_rows_keep_the_callers_order();
    strides_that_never_move();
    inputs_whose_elements_overlap();
    dk_kernel_free(kernel);
    dk_context_free(context);
    return finish("layouts");
}
