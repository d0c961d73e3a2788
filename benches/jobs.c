/* Times one whole job at default settings, for jobs.py. It also builds against the first release.
 *
 *   jobs encoder|fit|validate FILE THREADS
 *
 * The file holds the numbers of bags and features, each bag's first row and the end, each bag's class, and the points.
 * All are 64 bits wide. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <distkern.h>

static void must(dk_status status) {
    if (status != DK_OK) {
        fprintf(stderr, "%s\n", dk_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *take(FILE *file, size_t count) {
    void *values = calloc(count, sizeof(uint64_t));
    if (!file || !values || fread(values, sizeof(uint64_t), count, file) != count) {
        fputs("cannot read the cohort\n", stderr);
        exit(EXIT_FAILURE);
    }
    return values;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int count, char **arguments) {
    if (count != 4) {
        fputs("usage: jobs encoder|fit|validate FILE THREADS\n", stderr);
        return EXIT_FAILURE;
    }
    FILE *file = fopen(arguments[2], "rb");
    const uint64_t *shape = take(file, 2), *offsets = take(file, shape[0] + 1);
    size_t bag_count = shape[0], dim = shape[1];
    dk_matrix classes = {take(file, bag_count), DK_F64, bag_count, 1, 1, 1};
    dk_matrix points = {take(file, offsets[bag_count] * dim), DK_F64, offsets[bag_count], dim, (ptrdiff_t)dim, 1};

    dk_options *settings, *options;
    dk_context *context;
    dk_labels *labels;
    must(dk_options_new(&settings));
    must(dk_options_set_number(settings, "threads", atof(arguments[3])));
    must(dk_context_new(settings, &context));
    must(dk_options_new(&options));
    must(dk_options_set_text(options, "task", "classify"));
    must(dk_labels_numbers(&classes, &labels));

    dk_bags *bags;
    dk_encoder *encoder;
    dk_model *model;
    dk_report *report;
    double start = seconds();
    must(dk_bags_new(context, &points, offsets, bag_count, NULL, NULL, &bags));
    if (strcmp(arguments[1], "encoder") == 0) {
        must(dk_fit_encoder(context, bags, NULL, &encoder));
    } else if (strcmp(arguments[1], "fit") == 0) {
        must(dk_fit_model(context, bags, labels, NULL, options, &model));
    } else {
        must(dk_cross_validate(context, bags, labels, NULL, options, &report));
    }
    printf("%.6f\n", seconds() - start);
    return EXIT_SUCCESS;
}
