/* The bare C calls that gram.jl is compared with.
 * usage: gram POINTS BAGS SIZE DIM REPEATS, where POINTS is a file of doubles, one point after another.
 * Prints the sum of the Gram, then the seconds of each repeat. */
#define _POSIX_C_SOURCE 200809L
#include <distkern.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void require(int holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static void check(dk_status status) { require(status == DK_OK, dk_last_error()); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    require(argc == 6, "usage: gram POINTS BAGS SIZE DIM REPEATS");
    size_t bags = strtoul(argv[2], NULL, 10), size = strtoul(argv[3], NULL, 10);
    size_t dim = strtoul(argv[4], NULL, 10), repeats = strtoul(argv[5], NULL, 10);
    double *values = calloc(bags * size * dim, sizeof *values), *gram = calloc(bags * bags, sizeof *gram);
    uint64_t *offsets = calloc(bags + 1, sizeof *offsets);
    require(values && gram && offsets, "out of memory");
    FILE *file = fopen(argv[1], "rb");
    require(file && fread(values, dim * sizeof *values, bags * size, file) == bags * size, "cannot read POINTS");
    fclose(file);
    for (size_t bag = 0; bag <= bags; bag++) offsets[bag] = bag * size;

    dk_context *context;
    dk_kernel *kernel;
    check(dk_context_new(NULL, &context));
    check(dk_kernel_gaussian(2.0, &kernel));
    dk_matrix points = {values, DK_F64, bags * size, dim, (ptrdiff_t)dim, 1};
    dk_matrix_mut out = {gram, DK_F64, bags, bags, (ptrdiff_t)bags, 1};
    for (size_t repeat = 0; repeat <= repeats; repeat++) {
        double start = now();
        dk_bags *x;
        check(dk_bags_new(context, &points, offsets, bags, NULL, NULL, &x));
        check(dk_gram(context, kernel, x, NULL, NULL, &out, NULL));
        dk_bags_free(x);
        double result = now() - start;
        if (repeat == 0) { /* The first turn warms up, and reports the sum instead. */
            result = 0;
            for (size_t entry = 0; entry < bags * bags; entry++) result += gram[entry];
        }
        printf("%.17g\n", result);
    }
    dk_kernel_free(kernel);
    dk_context_free(context);
    free(values);
    free(gram);
    free(offsets);
    return 0;
}
