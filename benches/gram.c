/* gram FILE BAGS SIZE DIM BANDWIDTH REPEATS: times making bags and their Gram, for r/gram.R and julia/gram.jl.
 * FILE has the points as row-major doubles. Prints the Gram's sum, then the seconds of each repeat. */
#define _POSIX_C_SOURCE 199309L
#include <distkern.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void require(int holds, const char *failure) {
    if (holds) return;
    fprintf(stderr, "gram: %s\n", failure);
    exit(1);
}

static void check(dk_status status) { require(status == DK_OK, dk_last_error()); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    require(argc == 7, "usage: gram FILE BAGS SIZE DIM BANDWIDTH REPEATS");
    size_t count = strtoul(argv[2], NULL, 10), size = strtoul(argv[3], NULL, 10), dim = strtoul(argv[4], NULL, 10);
    double *values = calloc(count * size * dim, sizeof *values), *gram = calloc(count * count, sizeof *gram);
    uint64_t *offsets = calloc(count + 1, sizeof *offsets);
    require(values && gram && offsets, "out of memory");
    FILE *file = fopen(argv[1], "rb");
    require(file && fread(values, sizeof *values * dim, count * size, file) == count * size, "cannot read FILE");
    fclose(file);
    for (size_t bag = 0; bag <= count; bag++) offsets[bag] = bag * size;

    dk_matrix points = {values, DK_F64, count * size, dim, (ptrdiff_t)dim, 1};
    dk_matrix_mut out = {gram, DK_F64, count, count, (ptrdiff_t)count, 1};
    dk_context *context;
    dk_kernel *kernel;
    check(dk_context_new(NULL, &context));
    check(dk_kernel_gaussian(atof(argv[5]), &kernel));

    /* Turn 0 warms up, and gives the sum. */
    for (int turn = 0; turn <= atoi(argv[6]); turn++) {
        dk_bags *bags;
        double start = now();
        check(dk_bags_new(context, &points, offsets, count, NULL, NULL, &bags));
        check(dk_gram(context, kernel, bags, NULL, NULL, &out, NULL));
        dk_bags_free(bags);
        double seconds = now() - start, sum = 0;
        for (size_t entry = 0; entry < count * count; entry++) sum += gram[entry];
        printf("%.17g\n", turn ? seconds : sum);
    }

    dk_kernel_free(kernel);
    dk_context_free(context);
    free(offsets);
    free(gram);
    free(values);
    return 0;
}
