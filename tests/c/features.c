/* Count bags, kernels as text, analysis, comparisons, landmarks and tables: each call once properly, and once not. */
#include "support.h"

enum { BAGS = 12, SIZE = 20, POINTS = BAGS * SIZE };

static const double COUNTS[] = {3, 0, 1, 0, 2, 2}, COUNTING[BAGS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

static dk_context *context;
static dk_bags *bags;
static dk_kernel *unit;

static bool near(double actual, double expected, double tolerance) { return fabs(actual - expected) <= tolerance; }

static dk_entry entry_of(const dk_report *report, const char *name) {
    dk_entry entry;
    MUST(dk_report_find(report, name, &entry));
    return entry;
}

/* Frees the report. */
static double take_number(dk_report *report, const char *name) {
    double number = entry_of(report, name).numbers[0];
    dk_report_free(report);
    return number;
}

static dk_labels *numbers(const double *values, size_t count) {
    dk_labels *labels;
    dk_matrix column = rows_in(values, count, 1);
    MUST(dk_labels_numbers(&column, &labels));
    return labels;
}

/* Whether these are the bags of COUNTS, whose weights have the inner product 1/8. Frees them. */
static bool are_counts(dk_bags *made) {
    double gram[4];
    dk_kernel *kernel;
    dk_matrix_mut out = rows_out(gram, 2, 2);
    MUST(dk_fit_kernel(context, made, NULL, &kernel));
    MUST(dk_gram(context, kernel, made, NULL, NULL, &out, NULL));
    dk_kernel_free(kernel);
    dk_bags_free(made);
    return near(gram[0], 0.625, 1e-6) && near(gram[1], 0.125, 1e-6) && near(gram[3], 0.5, 1e-6);
}

static void count_bags(void) {
    dk_bags *made;
    double entries[8];
    dk_matrix dense = rows_in(COUNTS, 2, 3), negative = rows_in((const double[]){1, -1}, 1, 2);
    dk_matrix_mut out = rows_out(entries, 4, 2), wide = rows_out(entries, 2, 4);
    MUST(dk_count_bags_dense(context, &dense, NULL, NULL, NULL, &made));
    MUST(dk_bags_entries(made, &out));
    CHECK(entries[2] == 2 && entries[3] == 0.25);
    FAILS(dk_bags_entries(made, &wide), DK_ERROR_ARGUMENT, "4 x 2");
    CHECK(are_counts(made));
    MAKES_NOTHING(made, dk_count_bags_dense(context, &negative, NULL, NULL, NULL, &made), DK_ERROR_DATA, "negative");

    const uint64_t offsets[] = {0, 2, 4}, items[] = {0, 2, 1, 2};
    const double amounts[] = {3, 1, 2, 2};
    MUST(dk_count_bags_sparse(context, DK_SPARSE_CSR, 2, 3, 4, offsets, items, amounts, NULL, NULL, NULL, &made));
    CHECK(are_counts(made));
    MAKES_NOTHING(made, dk_count_bags_sparse(context, 9, 2, 3, 4, offsets, items, amounts, NULL, NULL, NULL, &made),
                  DK_ERROR_ARGUMENT, "layout");

    const char *ids[] = {"a", "a", "b", "b"};
    const double words[] = {10, 30, 20, 30};
    MUST(dk_count_bags_from_ids(context, 4, ids, NULL, NULL, words, amounts, NULL, NULL, NULL, &made));
    CHECK(are_counts(made));
    MAKES_NOTHING(made, dk_count_bags_from_ids(context, 4, ids, words, NULL, words, amounts, NULL, NULL, NULL, &made),
                  DK_ERROR_ARGUMENT, "bag");
}

static void kernels_as_text(void) {
    dk_kernel *parsed, *sum, *refused;
    dk_report *report;
    MUST(dk_kernel_parse("matern52(2)", &parsed));
    MAKES_NOTHING(refused, dk_kernel_parse("mattern(2)", &refused), DK_ERROR_ARGUMENT, "matern52");
    const dk_kernel *terms[] = {unit, parsed};
    MUST(dk_kernel_sum(terms, (const double[]){0.5, 3}, 2, &sum));
    MAKES_NOTHING(refused, dk_kernel_sum(terms, (const double[]){1, -1}, 2, &refused), DK_ERROR_ARGUMENT, "weight");
    MUST(dk_kernel_describe(sum, &report));
    CHECK(strcmp(entry_of(report, "kernel").texts[0], "0.5*gaussian(bandwidth=1) + 3*matern52(bandwidth=2)") == 0);
    dk_report_free(report);

    double grams[2][BAGS * BAGS], total[BAGS * BAGS];
    dk_matrix_mut outs[] = {rows_out(grams[0], BAGS, BAGS), rows_out(grams[1], BAGS, BAGS)};
    dk_matrix_mut out = rows_out(total, BAGS, BAGS);
    MUST(dk_grams(context, terms, 2, bags, NULL, NULL, outs, NULL));
    MUST(dk_gram(context, sum, bags, NULL, NULL, &out, NULL));
    CHECK(near(total[1], 0.5 * grams[0][1] + 3 * grams[1][1], 1e-5));
    FAILS(dk_grams(context, terms, 0, bags, NULL, NULL, outs, NULL), DK_ERROR_ARGUMENT, "1 to 64");

    MUST(dk_diagnostics(context, unit, parsed, bags, NULL, &report));
    CHECK(entry_of(report, "spectrum").count == BAGS && take_number(report, "variance") > 0);
    MAKES_NOTHING(report, dk_diagnostics(context, unit, NULL, bags, NULL, &report), DK_ERROR_ARGUMENT, "outer");
    dk_kernel_free(parsed);
    dk_kernel_free(sum);
    CHECK(strchr(dk_version(), '.') != NULL);
}

static void validation(void) {
    static const double FOLDS[BAGS] = {0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2};
    dk_report *report;
    dk_labels *labels = cohort_labels(BAGS), *folds = numbers(FOLDS, BAGS), *from_zero = numbers(COUNTING, BAGS);
    dk_labels *weights = numbers((const double[BAGS]){1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2}, BAGS);
    MUST(dk_labels_set_folds(labels, folds));
    MUST(dk_labels_set_weights(labels, weights));
    FAILS(dk_labels_set_folds(labels, NULL), DK_ERROR_ARGUMENT, "folds");
    FAILS(dk_labels_set_weights(labels, NULL), DK_ERROR_ARGUMENT, "weights");
    MUST(dk_cross_validate(context, bags, labels, NULL, NULL, &report));
    CHECK(memcmp(entry_of(report, "fold").numbers, FOLDS, sizeof FOLDS) == 0 && take_number(report, "auc") == 1);
    MUST(dk_labels_set_weights(labels, from_zero));
    MAKES_NOTHING(report, dk_cross_validate(context, bags, labels, NULL, NULL, &report), DK_ERROR_DATA, "weight");
    dk_labels_free(labels);
    dk_labels_free(folds);
    dk_labels_free(from_zero);
    dk_labels_free(weights);
}

static void explanation(void) {
    dk_bags *aged, *refused;
    dk_model *model;
    dk_report *report;
    dk_labels *ages = numbers(COUNTING, BAGS), *too_few = numbers(COUNTING, 5);
    MUST(dk_bags_with_covariate(context, bags, "age", ages, &aged));
    MAKES_NOTHING(refused, dk_bags_with_covariate(context, bags, "age", too_few, &refused), DK_ERROR_DATA, "12 bags");
    MUST(dk_fit_model(context, aged, ages, NULL, NULL, &model));

    /* Point scores hold only the points' part, so they average to the score of their bag at the average age. */
    double scores[POINTS], predicted[BAGS], average_age[BAGS], mean = 0;
    for (size_t bag = 0; bag < BAGS; bag++) {
        average_age[bag] = (BAGS - 1) / 2.0;
    }
    dk_bags *levelled;
    dk_labels *average = numbers(average_age, BAGS);
    MUST(dk_bags_with_covariate(context, bags, "age", average, &levelled));
    dk_matrix_mut by_point = rows_out(scores, POINTS, 1), by_bag = rows_out(predicted, BAGS, 1);
    MUST(dk_explain(context, model, aged, NULL, &by_point));
    MUST(dk_predict(context, model, levelled, NULL, &by_bag));
    for (size_t point = POINTS - SIZE; point < POINTS; point++) {
        mean += scores[point] / SIZE;
    }
    CHECK(near(mean, predicted[BAGS - 1], 1e-3));
    MUST(dk_model_fitted(model, NULL, &by_bag));
    CHECK(near(predicted[BAGS - 1], COUNTING[BAGS - 1], 0.5));
    FAILS(dk_explain(context, model, aged, NULL, &by_bag), DK_ERROR_ARGUMENT, "240 x 1");

    MUST(dk_feature_importance(context, model, aged, NULL, &report));
    double of_feature = entry_of(report, "importance").numbers[0];
    CHECK(take_number(report, "covariate_importance") > of_feature);
    MAKES_NOTHING(report, dk_feature_importance(context, model, bags, NULL, &report), DK_ERROR_DATA, "\"age\"");
    dk_model_free(model);
    dk_bags_free(aged);
    dk_bags_free(levelled);
    dk_labels_free(average);
    dk_labels_free(ages);
    dk_labels_free(too_few);
}

static void first_looks(void) {
    dk_bags *pair;
    dk_report *report;
    dk_labels *labels = cohort_labels(BAGS);
    dk_options *misplaced = number_option("folds", 3);
    MUST(dk_map_bags(context, bags, NULL, NULL, &report));
    dk_entry coordinates = entry_of(report, "coordinates");
    CHECK(coordinates.count == 2 * BAGS && coordinates.numbers[0] * coordinates.numbers[2] < 0);
    dk_report_free(report);
    MAKES_NOTHING(report, dk_map_bags(context, bags, NULL, misplaced, &report), DK_ERROR_OPTION, "\"folds\"");

    MUST(dk_bags_subset(context, bags, (const size_t[]){0, 1}, 2, &pair));
    MUST(dk_test_bags(context, pair, NULL, NULL, &report));
    CHECK(take_number(report, "p_value") < 0.01);
    MAKES_NOTHING(report, dk_test_bags(context, bags, NULL, NULL, &report), DK_ERROR_ARGUMENT, "two bags");
    MUST(dk_test_groups(context, bags, labels, NULL, NULL, &report));
    CHECK(take_number(report, "p_value") < 0.05);
    dk_labels *two = numbers((const double[]){0.5, 2}, 2);
    MAKES_NOTHING(report, dk_test_groups(context, pair, two, NULL, NULL, &report), DK_ERROR_DATA, "four bags");
    dk_labels_free(two);
    dk_bags_free(pair);
    dk_labels_free(labels);
    dk_options_free(misplaced);
}

static void comparisons(void) {
    dk_bags *line;
    dk_bytes *bytes, *no_bytes;
    dk_comparison *fitted, *loaded;
    dk_report *report;
    dk_matrix points = rows_in((const double[]){0, 1, 3, 5}, 4, 1);
    MUST(dk_bags_new(context, &points, (const uint64_t[]){0, 2, 4}, 2, NULL, NULL, &line));
    MAKES_NOTHING(fitted, dk_fit_comparison(context, line, "euclid", NULL, &fitted), DK_ERROR_ARGUMENT, "hausdorff");
    MUST(dk_fit_comparison(context, line, "sliced_wasserstein1", NULL, &fitted));
    MUST(dk_comparison_to_bytes(fitted, &bytes));
    MAKES_NOTHING(no_bytes, dk_comparison_to_bytes(NULL, &no_bytes), DK_ERROR_ARGUMENT, "comparison");
    MAKES_NOTHING(loaded, dk_comparison_from_bytes(dk_bytes_data(bytes), 20, &loaded), DK_ERROR_FORMAT, "cut short");
    MUST(dk_comparison_from_bytes(dk_bytes_data(bytes), dk_bytes_size(bytes), &loaded));

    double distances[BAGS * BAGS];
    dk_matrix_mut out = rows_out(distances, 2, 2), larger = rows_out(distances, BAGS, BAGS);
    MUST(dk_compare(context, loaded, line, NULL, NULL, &out));
    CHECK(distances[0] == 0 && near(distances[1], 3.5, 1e-5));
    FAILS(dk_compare(context, loaded, bags, NULL, NULL, &larger), DK_ERROR_DATA, "features");
    MUST(dk_comparison_describe(loaded, &report));
    CHECK(take_number(report, "dim") == 1);
    MAKES_NOTHING(report, dk_comparison_describe(NULL, &report), DK_ERROR_ARGUMENT, "comparison");
    dk_comparison_free(fitted);
    dk_comparison_free(loaded);
    dk_comparison_free(NULL);
    dk_bytes_free(bytes);
    dk_bags_free(line);
}

static void landmarks(const char *folder) {
    enum { WIDTH = 40 };
    char path[4096];
    snprintf(path, sizeof path, "%s/features.safetensors", folder);
    dk_bytes *bytes, *no_bytes;
    dk_landmarks *fitted, *copied, *loaded;
    dk_report *report;
    dk_options *options = number_option("landmarks", WIDTH);
    MAKES_NOTHING(fitted, dk_fit_landmarks(context, NULL, bags, options, &fitted), DK_ERROR_ARGUMENT, "kernel");
    MUST(dk_fit_landmarks(context, unit, bags, options, &fitted));
    MUST(dk_landmarks_to_bytes(fitted, &bytes));
    MAKES_NOTHING(no_bytes, dk_landmarks_to_bytes(NULL, &no_bytes), DK_ERROR_ARGUMENT, "landmarks");
    MAKES_NOTHING(copied, dk_landmarks_from_bytes(dk_bytes_data(bytes), 20, &copied), DK_ERROR_FORMAT, "cut short");
    MUST(dk_landmarks_from_bytes(dk_bytes_data(bytes), dk_bytes_size(bytes), &copied));
    MUST(dk_landmarks_save(copied, path));
    FAILS(dk_landmarks_save(copied, NULL), DK_ERROR_ARGUMENT, "path");
    MUST(dk_landmarks_load(path, &loaded));
    MUST(dk_landmarks_describe(loaded, &report));
    CHECK(take_number(report, "landmarks") == WIDTH);
    MAKES_NOTHING(report, dk_landmarks_describe(NULL, &report), DK_ERROR_ARGUMENT, "landmarks");

    double rows[BAGS * WIDTH], gram[BAGS * BAGS], product = 0;
    dk_matrix_mut out = rows_out(rows, BAGS, WIDTH), square = rows_out(gram, BAGS, BAGS);
    MUST(dk_embed(context, loaded, bags, NULL, &out, NULL));
    MUST(dk_gram(context, unit, bags, NULL, NULL, &square, NULL));
    for (size_t column = 0; column < WIDTH; column++) {
        product += rows[column] * rows[WIDTH + column];
    }
    CHECK(near(product, gram[1], 1e-3));
    FAILS(dk_embed(context, loaded, bags, NULL, &square, NULL), DK_ERROR_ARGUMENT, "12 x 40");
    dk_landmarks_free(loaded);
    remove(path);
    MAKES_NOTHING(loaded, dk_landmarks_load(path, &loaded), DK_ERROR_IO, "features.safetensors");
    dk_landmarks_free(fitted);
    dk_landmarks_free(copied);
    dk_landmarks_free(NULL);
    dk_bytes_free(bytes);
    dk_options_free(options);
}

static void tables(void) {
    dk_bags *documents, *items;
    dk_encoder *resumed;
    dk_report *report;
    dk_matrix dense = rows_in(COUNTS, 2, 3);
    MUST(dk_count_bags_dense(context, &dense, NULL, NULL, NULL, &documents));
    dk_encoder *table = brief_encoder(context, documents), *network = brief_encoder(context, bags);
    dk_options *further = number_option("steps", 5);
    MAKES_NOTHING(resumed, dk_resume_encoder(context, table, bags, further, &resumed), DK_ERROR_ARGUMENT, "count bags");
    MUST(dk_resume_encoder(context, table, documents, further, &resumed));
    MUST(dk_encoder_describe(resumed, &report));
    CHECK(take_number(report, "steps") == 5);
    MAKES_NOTHING(items, dk_encoder_items(network, &items), DK_ERROR_ARGUMENT, "table");
    MUST(dk_encoder_items(resumed, &items));
    CHECK(dk_bags_count(items) == 3 && dk_bags_point_count(items) == 3);
    dk_bags_free(items);
    dk_bags_free(documents);
    dk_encoder_free(table);
    dk_encoder_free(network);
    dk_encoder_free(resumed);
    dk_options_free(further);
}

int main(int argc, char **argv) {
    start_watchdog();
    context = cpu_context(2);
    bags = cohort(context, BAGS, SIZE, 2);
    MUST(dk_kernel_gaussian(1, &unit));
    count_bags();
    kernels_as_text();
    validation();
    explanation();
    first_looks();
    comparisons();
    landmarks(argc > 1 ? argv[1] : ".");
    tables();
    dk_kernel_free(unit);
    dk_bags_free(bags);
    dk_context_free(context);
    return finish("features");
}
