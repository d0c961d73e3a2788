/* What the bindings leave to the library: shapes, curves, plans, chunks and the choice of columns. */
#include "support.h"

static dk_context *context;

static dk_entry entry_of(const dk_report *report, const char *name) {
    dk_entry entry;
    MUST(dk_report_find(report, name, &entry));
    return entry;
}

static bool holds(const dk_report *report, const char *name, const double *expected, size_t count) {
    dk_entry entry = entry_of(report, name);
    return entry.count == count && memcmp(entry.numbers, expected, count * sizeof *expected) == 0;
}

#define HOLDS(report, name, ...)                                                                                       \
    CHECK(holds(report, name, (const double[]){__VA_ARGS__}, COUNT(((const double[]){__VA_ARGS__}))))

static void shapes(void) {
    dk_bags *bags = cohort(context, 12, 10, 2);
    dk_labels *labels = cohort_labels(12);
    dk_options *options = number_option("repeats", 2);
    dk_report *report;
    dk_shape shape;
    MUST(dk_cross_validate(context, bags, labels, NULL, options, &report));
    MUST(dk_report_shape(report, "predictions", &shape));
    const dk_dimension *axes = shape.dimensions;
    CHECK(shape.rank == 3 && axes[0].len == 2 && axes[1].len == 12 && axes[2].len == 2);
    CHECK(strcmp(axes[1].name, "bag") == 0 && !axes[1].labels);
    CHECK(strcmp(axes[2].labels[1], entry_of(report, "classes").texts[1]) == 0);
    HOLDS(report, "confusion", 12, 0, 0, 12);
    MUST(dk_report_shape(report, "level", &shape));
    CHECK(shape.rank == 0);
    FAILS(dk_report_shape(report, "colour", &shape), DK_ERROR_ARGUMENT, "no entry");
    FAILS(dk_report_shape(report, "level", NULL), DK_ERROR_ARGUMENT, "out");
    dk_report_free(report);
    dk_options_free(options);
    dk_labels_free(labels);
    dk_bags_free(bags);
}

static void curves(void) {
    const double scores[] = {0.5, 0.9, NAN, 0.1, 0.5};
    dk_report *report;
    MUST(dk_roc_curve(scores, (const int32_t[]){1, 1, 1, 0, 0}, 5, &report));
    HOLDS(report, "threshold", INFINITY, 0.9, 0.5, 0.1);
    HOLDS(report, "false_positive_rate", 0, 0, 0.5, 1);
    HOLDS(report, "true_positive_rate", 0, 0.5, 1, 1);
    dk_report_free(report);
    MUST(dk_roc_curve(scores, (const int32_t[]){1, 1}, 2, &report));
    CHECK(isnan(entry_of(report, "false_positive_rate").numbers[2]));
    dk_report_free(report);
    MAKES_NOTHING(report, dk_roc_curve(scores, ((const int32_t[]){1, -1}), 2, &report), DK_ERROR_DATA, "missing");
    MAKES_NOTHING(report, dk_roc_curve(scores, NULL, 5, &report), DK_ERROR_ARGUMENT, "positive");
}

static void mismatches(void) {
    const char *names[] = {"a ", "b", "b", "a", "a", "b"}, *owners[] = {"bag 0", "bag 1", "bag 2"};
    const uint64_t offsets[] = {0, 2, 4, 6};
    MUST(dk_check_columns(names, offsets + 1, owners + 1, 2, NULL, 0));
    MUST(dk_check_columns(names, offsets, owners, 3, names + 1, 1));
    FAILS(dk_check_columns(names, offsets, owners, 3, NULL, 0), DK_ERROR_DATA, "bag 0 differ from those of 2 other");
    FAILS(dk_check_columns(names, offsets, owners, 3, names + 3, 1), DK_ERROR_DATA, "stray spaces");
    FAILS(dk_check_columns(names, ((const uint64_t[]){2, 0}), owners, 1, NULL, 0), DK_ERROR_ARGUMENT, "fall");
    FAILS(dk_check_columns(NULL, offsets, owners, 3, NULL, 0), DK_ERROR_ARGUMENT, "names is NULL");
}

/* Whether the plan computes each entry of the Gram exactly once. */
static bool covers(const dk_bags *a, const dk_bags *b, size_t workers) {
    size_t rows = dk_bags_count(a), cols = dk_bags_count(b ? b : a);
    double *visits = filled(rows * cols, 0);
    dk_report *report;
    MUST(dk_plan_blocks(a, b, workers, &report));
    dk_entry blocks = entry_of(report, "blocks");
    for (const double *block = blocks.numbers; block < blocks.numbers + blocks.count; block += 4) {
        for (size_t row = (size_t)block[0]; row < block[1]; row++) {
            for (size_t col = (size_t)block[2]; col < block[3]; col++) {
                visits[row * cols + col]++;
                if (!b && block[0] != block[2]) {
                    visits[col * cols + row]++;
                }
            }
        }
    }
    bool once = all_equal(visits, rows * cols, 1);
    free(visits);
    dk_report_free(report);
    return once;
}

static void plans(void) {
    double *values = filled(24, 1);
    dk_matrix points = rows_in(values, 24, 1);
    dk_bags *uneven, *one = cohort(context, 1, 5, 1), *many = cohort(context, 40, 5, 1);
    dk_report *report;
    MUST(dk_bags_new(context, &points, (const uint64_t[]){0, 12, 13, 18, 20, 24}, 5, NULL, NULL, &uneven));
    MUST(dk_plan_runs(uneven, 2, &report));
    HOLDS(report, "runs", 0, 1, 1, 5);
    dk_report_free(report);
    const size_t pools[] = {1, 2, 7, SIZE_MAX};
    for (const size_t *workers = pools; workers < pools + COUNT(pools); workers++) {
        CHECK(covers(uneven, NULL, *workers) && covers(one, NULL, *workers) && covers(many, uneven, *workers));
    }
    /* One bag on either side still gives every worker two blocks. */
    for (int side = 0; side < 2; side++) {
        MUST(dk_plan_blocks(side ? one : many, side ? many : one, 4, &report));
        CHECK(entry_of(report, "blocks").count == 8 * 4);
        dk_report_free(report);
    }
    MAKES_NOTHING(report, dk_plan_runs(uneven, 0, &report), DK_ERROR_ARGUMENT, "one worker");
    MAKES_NOTHING(report, dk_plan_blocks(NULL, one, 1, &report), DK_ERROR_ARGUMENT, "a is NULL");
    dk_bags_free(uneven);
    dk_bags_free(one);
    dk_bags_free(many);
    free(values);
}

static void chunks(void) {
    const char *const first[] = {"a", "b"}, *const second[] = {"c", "a"}, *const twice[] = {"d", "d"};
    const double values[] = {1, 2, 5, 6}, totals[] = {3, 1}, unknown[] = {3, NAN};
    double places[2], merged[6];
    dk_matrix embedded = rows_in(values, 2, 2), narrow = rows_in(values, 2, 1);
    dk_matrix_mut rows = rows_out(places, 2, 1), out = rows_out(merged, 3, 2);
    dk_chunks *all;
    dk_report *report;
    MUST(dk_chunks_new(&all));
    MUST(dk_chunks_add(all, &embedded, first, unknown, NULL));
    FAILS(dk_chunks_add(all, &embedded, first, totals, NULL), DK_ERROR_DATA, "several chunks: \"b\"");
    FAILS(dk_chunks_add(all, &embedded, second, unknown, NULL), DK_ERROR_DATA, "several chunks: \"a\"");
    FAILS(dk_chunks_add(all, &embedded, twice, unknown, NULL), DK_ERROR_DATA, "several chunks: \"d\"");
    FAILS(dk_chunks_add(all, &embedded, NULL, totals, NULL), DK_ERROR_DATA, "others do not");
    FAILS(dk_chunks_add(all, &embedded, second, ((const double[]){1, 0}), NULL), DK_ERROR_DATA, "above 0");
    FAILS(dk_chunks_add(all, &embedded, second, NULL, NULL), DK_ERROR_DATA, "needs totals");
    FAILS(dk_chunks_add(all, &narrow, second, totals, NULL), DK_ERROR_ARGUMENT, "earlier ones have 2");
    FAILS(dk_chunks_add(all, &embedded, second, totals, &out), DK_ERROR_ARGUMENT, "2 x 1");
    MUST(dk_chunks_add(all, &embedded, second, totals, &rows));
    MUST(dk_chunks_embeddings(all, &out));
    CHECK(places[0] == 2 && places[1] == 0 && memcmp(merged, (const double[]){2, 3, 5, 6, 1, 2}, sizeof merged) == 0);
    MUST(dk_chunks_describe(all, &report));
    CHECK(entry_of(report, "names").count == 3 && strcmp(entry_of(report, "names").texts[2], "c") == 0);
    dk_report_free(report);
    dk_chunks_free(all);
    dk_chunks_free(NULL);
}

/* The features that are left of a column that rises within bags, one that falls, and one for each bag; 0 if refused. */
static size_t kept(const char *rule, const char *rising, const char *falling, const char *text) {
    static const double VALUES[] = {1, 2, 7, 1, 1, 7, 0, 4, 9, 3, 3, 9};
    dk_matrix points = rows_in(VALUES, 4, 3);
    dk_options *options = text_option("bag_level_features", rule);
    MUST(dk_options_set_texts(options, "feature_names", (const char *const[]){rising, falling, "batch"}, 3));
    if (text) {
        MUST(dk_options_set_text(options, "text_features", text));
    }
    dk_bags *bags;
    dk_status status = dk_bags_new(context, &points, (const uint64_t[]){0, 2, 4}, 2, NULL, options, &bags);
    size_t dim = status == DK_OK ? dk_bags_dim(bags) : 0;
    dk_bags_free(bags);
    dk_options_free(options);
    return dim;
}

static void columns(void) {
    CHECK(kept("keep", "Time", "a", NULL) == 3 && kept("drop", "time", "a", NULL) == 1);
    CHECK(kept("drop_time", "TIME", "a", NULL) == 2);
    CHECK(kept("drop_time", "a", "Time", NULL) == 3 && kept("drop_time", "lifetime", "a", NULL) == 3);
    CHECK(kept("keep", "a", "b", "batch") == 2);
    CHECK(kept("keep", "a", "b", "b") == 0 && strstr(dk_last_error(), "are not: \"b\""));
    CHECK(kept("keep", "a", "b", "site") == 0 && strstr(dk_last_error(), "\"site\""));
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    shapes();
    curves();
    mismatches();
    plans();
    chunks();
    columns();
    dk_context_free(context);
    return finish("shared_logic");
}
