/* Checks and small fixtures for the C suites. Include it first, for the sake of system.h. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "system.h"

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <distkern.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) record((condition), __FILE__, __LINE__, #condition)
/* A call that the rest of the suite depends on. */
#define MUST(call) must((call), __FILE__, __LINE__)
/* The call fails with this status, and its message holds `cause`. */
#define FAILS(call, status, cause) fails((call), (status), (cause), __FILE__, __LINE__)
/* Like FAILS for a call that is given `&handle`, which it must set to NULL. */
#define MAKES_NOTHING(handle, call, status, cause)                                                                     \
    ((handle) = (void *)&passed, FAILS(call, status, cause), CHECK((handle) == NULL))

static atomic_int passed, failed;
static const double UNTOUCHED = -12345.0;

static inline bool record(bool holds, const char *file, int line, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    }
    atomic_fetch_add(holds ? &passed : &failed, 1);
    return holds;
}

static inline void must(dk_status status, const char *file, int line) {
    if (status != DK_OK) {
        record(false, file, line, dk_last_error());
        exit(EXIT_FAILURE);
    }
}

static inline void fails(dk_status status, dk_status expected, const char *cause, const char *file, int line) {
    if (!record(status == expected && strstr(dk_last_error(), cause), file, line, cause)) {
        fprintf(stderr, "  expected status %d, got %d: %s\n", expected, status, status ? dk_last_error() : "");
    }
}

/* `make test-valgrind` asks for less work, since it runs some fifty times slower. */
static inline bool under_valgrind(void) { return getenv("DISTKERN_TEST_VALGRIND"); }
static inline size_t sized(size_t usually, size_t for_valgrind) { return under_valgrind() ? for_valgrind : usually; }

static inline int finish(const char *suite) {
    printf("%s: %d passed, %d failed\n", suite, passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static inline double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) / 9007199254740992.0;
}

static inline double *filled(size_t count, double value) {
    double *values = malloc(count * sizeof *values);
    for (size_t index = 0; index < count; index++) {
        values[index] = value;
    }
    return values;
}

static inline bool all_equal(const double *values, size_t count, double value) {
    while (count > 0 && values[count - 1] == value) {
        count--;
    }
    return count == 0;
}

static inline dk_matrix rows_in(const double *values, size_t rows, size_t cols) {
    return (dk_matrix){values, DK_F64, rows, cols, (ptrdiff_t)cols, 1};
}

static inline dk_matrix_mut rows_out(double *values, size_t rows, size_t cols) {
    return (dk_matrix_mut){values, DK_F64, rows, cols, (ptrdiff_t)cols, 1};
}

static inline double gaussian(const double *x, const double *y, size_t dim, double bandwidth) {
    double squared = 0;
    for (size_t feature = 0; feature < dim; feature++) {
        squared += (x[feature] - y[feature]) * (x[feature] - y[feature]);
    }
    return exp(-squared / (2 * bandwidth * bandwidth));
}

static inline dk_options *number_option(const char *name, double value) {
    dk_options *options;
    MUST(dk_options_new(&options));
    MUST(dk_options_set_number(options, name, value));
    return options;
}

static inline dk_options *text_option(const char *name, const char *value) {
    dk_options *options;
    MUST(dk_options_new(&options));
    MUST(dk_options_set_text(options, name, value));
    return options;
}

static inline dk_context *cpu_context(int threads) {
    dk_context *context;
    dk_options *options = number_option("threads", threads);
    MUST(dk_options_set_text(options, "device", "cpu"));
    MUST(dk_context_new(options, &context));
    dk_options_free(options);
    return context;
}

/* Bags of equal size, uniform in a unit cube. The cube of every second bag is shifted by a half. */
static inline dk_bags *cohort(dk_context *context, size_t count, size_t size, size_t dim) {
    uint64_t state = 1, *offsets = calloc(count + 1, sizeof *offsets);
    double *values = filled(count * size * dim, 0);
    for (size_t bag = 0; bag < count; bag++) {
        offsets[bag + 1] = (bag + 1) * size;
        for (size_t index = 0; index < size * dim; index++) {
            values[bag * size * dim + index] = uniform(&state) + 0.5 * (double)(bag % 2);
        }
    }
    dk_bags *bags;
    dk_matrix points = rows_in(values, count * size, dim);
    MUST(dk_bags_new(context, &points, offsets, count, NULL, NULL, &bags));
    free(values);
    free(offsets);
    return bags;
}

/* The classes of a cohort: "even" and "odd". */
static inline dk_labels *cohort_labels(size_t count) {
    dk_labels *labels;
    const char **names = calloc(count, sizeof *names);
    for (size_t bag = 0; bag < count; bag++) {
        names[bag] = bag % 2 ? "odd" : "even";
    }
    MUST(dk_labels_texts(names, count, &labels));
    free(names);
    return labels;
}

static inline dk_encoder *brief_encoder(dk_context *context, const dk_bags *bags) {
    dk_encoder *encoder;
    dk_options *options = number_option("steps", 3);
    MUST(dk_fit_encoder(context, bags, options, &encoder));
    dk_options_free(options);
    return encoder;
}

static inline dk_model *cohort_model(dk_context *context, const dk_bags *bags, const dk_encoder *encoder) {
    dk_model *model;
    dk_labels *labels = cohort_labels(dk_bags_count(bags));
    MUST(dk_fit_model(context, bags, labels, encoder, NULL, &model));
    dk_labels_free(labels);
    return model;
}

/* Writes two probabilities for each bag. */
static inline void probabilities(dk_context *context, const dk_model *model, const dk_bags *bags, double *values) {
    dk_options *options = text_option("type", "prob");
    dk_matrix_mut out = rows_out(values, dk_bags_count(bags), 2);
    MUST(dk_predict(context, model, bags, options, &out));
    dk_options_free(options);
}

#endif
