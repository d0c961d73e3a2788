/* Points, weights, offsets, ids and labels that cannot be used. */
#include "support.h"

static const double VALUES[6][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {8, 9}, {1, 5}};
static const dk_matrix POINTS = {VALUES, DK_F64, 6, 2, 2, 1};
static const uint64_t OFFSETS[] = {0, 2, 6};

static dk_context *context;
static dk_bags *bags;
static dk_model *model;

#define NO_BAGS(call, status, cause) MAKES_NOTHING(bags, call, status, cause)
#define NO_MODEL(call, status, cause) MAKES_NOTHING(model, call, status, cause)

static dk_status from_points(dk_matrix points) { return dk_bags_new(context, &points, OFFSETS, 2, NULL, NULL, &bags); }

static dk_status from_offsets(uint64_t first, uint64_t second, uint64_t third) {
    return dk_bags_new(context, &POINTS, (uint64_t[]){first, second, third}, 2, NULL, NULL, &bags);
}

static dk_status from_weights(double second_bag, double last) {
    double weights[] = {1, 1, second_bag, second_bag, second_bag, last};
    return dk_bags_new(context, &POINTS, OFFSETS, 2, weights, NULL, &bags);
}

static void values_that_are_not_finite(void) {
    /* Valgrind 3.19 gets the vector comparison that finds a NaN wrong. */
    double values[12] = {[7] = under_valgrind() ? INFINITY : NAN};
    dk_matrix points = rows_in(values, 6, 2);
    NO_BAGS(from_points(points), DK_ERROR_DATA,
            under_valgrind() ? "infinite" : "bag 1, row 3, column 1 is missing");

    dk_context *counting_from_one;
    dk_options *options = number_option("index_base", 1);
    MUST(dk_context_new(options, &counting_from_one));
    NO_BAGS(dk_bags_new(counting_from_one, &points, OFFSETS, 2, NULL, NULL, &bags), DK_ERROR_DATA,
            "bag 2, row 4, column 2");
    dk_context_free(counting_from_one);
    dk_options_free(options);

    MUST(dk_options_new(&options));
    MUST(dk_options_set_texts(options, "feature_names", (const char *[]){"CD4", "CD8"}, 2));
    const char *ids[] = {"Zoë", "Åsa", "Zoë", "Åsa", "Zoë", "Åsa"};
    NO_BAGS(dk_bags_from_text_ids(context, &points, ids, NULL, options, &bags), DK_ERROR_DATA,
            "bag \"Åsa\", row 3, column \"CD8\"");
    dk_options_free(options);

    values[0] = -INFINITY;
    NO_BAGS(from_points(points), DK_ERROR_DATA, "bag 0, row 0, column 0 is infinite");
    float singles[12] = {[10] = INFINITY};
    NO_BAGS(from_points((dk_matrix){singles, DK_F32, 6, 2, 2, 1}), DK_ERROR_DATA, "row 5, column 0 is infinite");
    /* The same bits are a NaN as f16, and finite as bf16. */
    uint16_t halves[12] = {[3] = 0x7e00, [4] = 0x7f80};
    NO_BAGS(from_points((dk_matrix){halves, DK_F16, 6, 2, 2, 1}), DK_ERROR_DATA, "row 1, column 1 is missing");
    NO_BAGS(from_points((dk_matrix){halves, DK_BF16, 6, 2, 2, 1}), DK_ERROR_DATA, "row 2, column 0 is infinite");
}

static void offsets_and_weights(void) {
    NO_BAGS(from_offsets(0, 6, 6), DK_ERROR_DATA, "bag 1 is empty");
    NO_BAGS(from_offsets(0, 7, 6), DK_ERROR_ARGUMENT, "offsets fall from 7 to 6 at bag 1");
    NO_BAGS(from_offsets(1, 2, 6), DK_ERROR_ARGUMENT, "offsets must start at 0");
    NO_BAGS(from_offsets(0, 2, 5), DK_ERROR_ARGUMENT, "offsets end at 5, but the points have 6 rows");
    NO_BAGS(from_offsets(0, 2, UINT64_MAX), DK_ERROR_ARGUMENT, "the points have 6 rows");
    NO_BAGS(dk_bags_new(context, &POINTS, OFFSETS, 0, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "no bags");
    NO_BAGS(from_weights(1, -1), DK_ERROR_DATA, "weight at bag 1, row 5 is -1");
    NO_BAGS(from_weights(1, NAN), DK_ERROR_DATA, "weight at bag 1, row 5 is NaN");
    NO_BAGS(from_weights(1, INFINITY), DK_ERROR_DATA, "weight at bag 1, row 5 is inf");
    NO_BAGS(from_weights(0, 0), DK_ERROR_DATA, "all weights of bag 1 are zero");
}

static void matrices_that_cannot_be_read(void) {
    const size_t half = SIZE_MAX / 2;
    NO_BAGS(from_points((dk_matrix){NULL, DK_F64, 6, 2, 2, 1}), DK_ERROR_ARGUMENT, "points->data is NULL");
    NO_BAGS(from_points((dk_matrix){VALUES, 0, 6, 2, 2, 1}), DK_ERROR_ARGUMENT, "dtype of points");
    NO_BAGS(from_points((dk_matrix){VALUES, -1, 6, 2, 2, 1}), DK_ERROR_ARGUMENT, "not -1");
    NO_BAGS(from_points((dk_matrix){(const char *)VALUES + 1, DK_F64, 6, 1, 1, 1}), DK_ERROR_ARGUMENT, "aligned");
    NO_BAGS(from_points((dk_matrix){VALUES, DK_F64, 6, 0, 2, 1}), DK_ERROR_DATA, "no features");
    NO_BAGS(from_points((dk_matrix){VALUES, DK_F64, half, half, 2, 1}), DK_ERROR_ARGUMENT, "points overflows");
    NO_BAGS(from_points((dk_matrix){VALUES, DK_F64, SIZE_MAX, 0, 2, 1}), DK_ERROR_ARGUMENT, "points overflows");
    NO_BAGS(from_points((dk_matrix){VALUES, DK_F64, 6, 2, PTRDIFF_MAX, 1}), DK_ERROR_ARGUMENT, "overflows");
    NO_BAGS(from_points((dk_matrix){VALUES, DK_F64, 6, 2, 2, PTRDIFF_MIN}), DK_ERROR_ARGUMENT, "overflows");
    NO_BAGS(dk_bags_new(context, &POINTS, OFFSETS, SIZE_MAX, NULL, NULL, &bags), DK_ERROR_ARGUMENT,
            "offsets overflows");

    dk_matrix list[] = {POINTS, {VALUES, DK_F64, 4, 3, 3, 1}};
    NO_BAGS(dk_bags_from_matrices(context, list, 2, NULL, NULL, &bags), DK_ERROR_DATA, "bag 1 has 3 features");
    list[1] = (dk_matrix){VALUES, DK_F32, 6, 2, 2, 1};
    NO_BAGS(dk_bags_from_matrices(context, list, 2, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "element type");
    list[1] = (dk_matrix){NULL, DK_F64, 0, 2, 2, 1};
    NO_BAGS(dk_bags_from_matrices(context, list, 2, NULL, NULL, &bags), DK_ERROR_DATA, "bag 1 is empty");
    NO_BAGS(dk_bags_from_matrices(context, NULL, 0, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "no bags");
    NO_BAGS(dk_bags_from_matrices(context, list, half, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "overflows");
}

static void ids_and_names(void) {
    const char *ids[] = {"a", "b", NULL, "b", "a", "b"};
    NO_BAGS(dk_bags_from_text_ids(context, &POINTS, ids, NULL, NULL, &bags), DK_ERROR_DATA, "row 2 is missing");
    ids[2] = "Zo\xeb";
    NO_BAGS(dk_bags_from_text_ids(context, &POINTS, ids, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "must be UTF-8");
    double numbers[] = {1, 2, 1, NAN, 1, 2};
    NO_BAGS(dk_bags_from_number_ids(context, &POINTS, numbers, NULL, NULL, &bags), DK_ERROR_DATA, "row 3");
    numbers[3] = 1e17;
    NO_BAGS(dk_bags_from_number_ids(context, &POINTS, numbers, NULL, NULL, &bags), DK_ERROR_DATA, "too large");

    dk_options *options = text_option("feature_names", "CD4");
    NO_BAGS(dk_bags_new(context, &POINTS, OFFSETS, 2, NULL, options, &bags), DK_ERROR_ARGUMENT,
            "1 feature names for 2 columns");
    MUST(dk_options_set_texts(options, "feature_names", (const char *[]){"CD4", "CD4"}, 2));
    NO_BAGS(dk_bags_new(context, &POINTS, OFFSETS, 2, NULL, options, &bags), DK_ERROR_DATA, "repeated: \"CD4\"");
    dk_options_free(options);
}

static dk_status fit_to(const dk_bags *training, const char *const *classes, const char *const *ids, size_t n) {
    dk_labels *labels;
    MUST(dk_labels_texts(classes, n, &labels));
    if (ids) {
        MUST(dk_labels_set_ids(labels, ids, n));
    }
    dk_status status = dk_fit_model(context, training, labels, NULL, NULL, &model);
    dk_labels_free(labels);
    return status;
}

static void labels_by_position(void) {
    dk_bags *four = cohort(context, 4, 5, 2);
    NO_MODEL(fit_to(four, (const char *[]){"a", "b", "a"}, NULL, 3), DK_ERROR_DATA, "3 labels for 4 bags");
    NO_MODEL(fit_to(four, NULL, NULL, 0), DK_ERROR_DATA, "0 labels for 4 bags");
    NO_MODEL(fit_to(four, (const char *[]){NULL, "", NULL, ""}, NULL, 4), DK_ERROR_DATA, "every bag is missing");
    NO_MODEL(fit_to(four, (const char *[]){"a", "a", "a", "a"}, NULL, 4), DK_ERROR_DATA, "two classes");
    NO_MODEL(fit_to(four, (const char *[]){"a", "a", "a", "b"}, NULL, 4), DK_ERROR_DATA, "have one: \"b\"");

    dk_labels *labels;
    dk_matrix outcomes = rows_in((double[]){0.5, INFINITY, 1, 2}, 4, 1);
    MUST(dk_labels_numbers(&outcomes, &labels));
    FAILS(dk_labels_set_ids(labels, (const char *[]){"a"}, 1), DK_ERROR_ARGUMENT, "1 ids for 4 labels");
    FAILS(dk_labels_set_output_names(labels, (const char *[]){"a", "b"}, 2), DK_ERROR_ARGUMENT, "for 1 outputs");
    NO_MODEL(dk_fit_model(context, four, labels, NULL, NULL, &model), DK_ERROR_DATA, "bag 1 is missing or not finite");
    dk_labels_free(labels);
    MUST(dk_labels_flags((int32_t[]){0, 1, 0, INT32_MIN}, 4, &labels));
    NO_MODEL(dk_fit_model(context, four, labels, NULL, NULL, &model), DK_ERROR_DATA, "have one: \"true\"");
    dk_labels_free(labels);
    dk_bags_free(four);
}

static void labels_by_id(void) {
    dk_bags *named;
    const char *ids[] = {"p", "q", "r", "s", "p", "q"}, *classes[] = {"a", "b", "a", "b", "b"};
    MUST(dk_bags_from_text_ids(context, &POINTS, ids, NULL, NULL, &named));
    NO_MODEL(fit_to(named, classes, NULL, 4), DK_ERROR_DATA, "needs its bag's id");
    NO_MODEL(fit_to(named, classes, ids, 3), DK_ERROR_DATA, "no label: \"s\"");
    NO_MODEL(fit_to(named, classes, ids, 5), DK_ERROR_DATA, "varies within bag \"p\"");
    CHECK(fit_to(named, classes, ids, 4) == DK_OK);
    dk_model_free(model);
    dk_bags_free(named);
}

static void nothing_to_learn_from(void) {
    dk_kernel *kernel;
    dk_encoder *encoder;
    MUST(from_points((dk_matrix){VALUES, DK_F64, 6, 2, 0, 1}));
    MAKES_NOTHING(kernel, dk_fit_kernel(context, bags, NULL, &kernel), DK_ERROR_DATA, "identical");
    dk_bags_free(bags);
    bags = cohort(context, 1, 5, 2);
    MAKES_NOTHING(encoder, dk_fit_encoder(context, bags, NULL, &encoder), DK_ERROR_DATA, "at least two");
    dk_bags_free(bags);
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    values_that_are_not_finite();
    offsets_and_weights();
    matrices_that_cannot_be_read();
    ids_and_names();
    labels_by_position();
    labels_by_id();
    nothing_to_learn_from();
    dk_context_free(context);
    return finish("bad_data");
}
