/* Two bags of 100,000 points, which make 10^10 pairs: the right Gram and gradient, in little memory.
 *
 * Each bag repeats 250 distinct points, so naive sums over those give the exact answer.
 */
#include "support.h"

enum { SIZE = 100000, DIM = 10, DISTINCT = 250 };
static const double UPSTREAM[2][2] = {{0.5, -1}, {-0.25, 1}};

static double distinct[2 * DISTINCT][DIM], exact_gram[2][2], exact_gradient[2 * DISTINCT][DIM];
static double points[2 * SIZE][DIM], gradient[2 * SIZE][DIM];

static size_t source_of(size_t row) { return row / SIZE * DISTINCT + row % DISTINCT; }

static void generate(void) {
    uint64_t state = 5;
    for (size_t row = 0; row < 2 * DISTINCT; row++) {
        for (size_t col = 0; col < DIM; col++) {
            distinct[row][col] = uniform(&state) + (row < DISTINCT ? 0 : 0.2);
        }
    }
    for (size_t row = 0; row < 2 * SIZE; row++) {
        memcpy(points[row], distinct[source_of(row)], sizeof *points);
    }
}

static void sum_naively(double bandwidth) {
    for (size_t x = 0; x < 2 * DISTINCT; x++) {
        for (size_t y = 0; y < 2 * DISTINCT; y++) {
            size_t i = x / DISTINCT, j = y / DISTINCT;
            double value = gaussian(distinct[x], distinct[y], DIM, bandwidth);
            exact_gram[i][j] += value / DISTINCT / DISTINCT;
            for (size_t col = 0; col < DIM; col++) {
                double pull = value * (distinct[y][col] - distinct[x][col]) / (bandwidth * bandwidth);
                exact_gradient[x][col] += (UPSTREAM[i][j] + UPSTREAM[j][i]) * pull / DISTINCT / SIZE;
            }
        }
    }
}

static void compare(double gram[2][2]) {
    double largest = 0;
    size_t wrong = 0;
    for (size_t index = 0; index < 4; index++) {
        double error = fabs(gram[index / 2][index % 2] - exact_gram[index / 2][index % 2]);
        CHECK(error <= 2e-6 * fmax(exact_gram[0][0], exact_gram[1][1]));
    }
    for (size_t index = 0; index < 2 * DISTINCT * DIM; index++) {
        largest = fmax(largest, fabs(exact_gradient[index / DIM][index % DIM]));
    }
    for (size_t index = 0; index < 2 * SIZE * DIM; index++) {
        size_t row = index / DIM, col = index % DIM;
        wrong += !(fabs(gradient[row][col] - exact_gradient[source_of(row)][col]) <= 50 * 2e-6 * largest);
    }
    CHECK(wrong == 0);
}

int main(void) {
    start_watchdog();
    CHECK(limit_memory(1000000000));
    generate();

    dk_context *context = cpu_context(4);
    dk_bags *bags;
    dk_kernel *kernel;
    dk_report *about;
    dk_entry bandwidth;
    double gram[2][2];
    dk_matrix given = {points, DK_F64, 2 * SIZE, DIM, DIM, 1}, upstream = {UPSTREAM, DK_F64, 2, 2, 2, 1};
    dk_matrix_mut gram_out = {gram, DK_F64, 2, 2, 2, 1}, gradient_out = {gradient, DK_F64, 2 * SIZE, DIM, DIM, 1};
    MUST(dk_bags_new(context, &given, (uint64_t[]){0, SIZE, 2 * SIZE}, 2, NULL, NULL, &bags));
    MUST(dk_fit_kernel(context, bags, NULL, &kernel));
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &gram_out, NULL));
    MUST(dk_gram_backward(context, kernel, bags, NULL, &upstream, NULL, &gradient_out, NULL, NULL));
    MUST(dk_kernel_describe(kernel, &about));
    MUST(dk_report_find(about, "bandwidth", &bandwidth));
    sum_naively(bandwidth.numbers[0]);
    compare(gram);

    printf("peak memory: %.1f MB, of which 32 MB are the caller's points and gradient\n", peak_megabytes());
    CHECK(peak_megabytes() < 200);
    dk_report_free(about);
    dk_kernel_free(kernel);
    dk_bags_free(bags);
    dk_context_free(context);
    return finish("large_bags");
}
