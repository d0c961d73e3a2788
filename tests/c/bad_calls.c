/* Null pointers, wrong shapes and bad options. No failed call may change an output or spoil a handle. */
#include "support.h"

enum { BAGS = 4, SIZE = 5, DIM = 2, POINTS = BAGS * SIZE, ROOM = POINTS * DIM };

static dk_context *context;
static dk_kernel *kernel;
static dk_bags *bags;
static dk_labels *labels;
static dk_encoder *encoder;
static dk_model *model;

/* Every output of a failing call lies in `room`. */
static double *room;
static dk_matrix_mut square, column, gradient;
static const double ZEROS[ROOM];
static const dk_matrix UPSTREAM = {ZEROS, DK_F64, BAGS, BAGS, BAGS, 1};

static struct {
    dk_context *context;
    dk_kernel *kernel;
    dk_bags *bags;
    dk_labels *labels;
    dk_encoder *encoder;
    dk_model *model;
    dk_report *report;
    dk_bytes *bytes;
} made;

#define REFUSED(call, status, cause) (FAILS(call, status, cause), CHECK(all_equal(room, ROOM, UNTOUCHED)))
#define IS_NULL(name, call) REFUSED(call, DK_ERROR_ARGUMENT, name " is NULL")
#define NEEDS(name, handle, call) MAKES_NOTHING(made.handle, call, DK_ERROR_ARGUMENT, name " is NULL")

static void null_in_bags(void) {
    const uint64_t offsets[] = {0, BAGS};
    NEEDS("context", bags, dk_bags_new(NULL, &UPSTREAM, offsets, 1, NULL, NULL, &made.bags));
    NEEDS("points", bags, dk_bags_new(context, NULL, offsets, 1, NULL, NULL, &made.bags));
    NEEDS("offsets", bags, dk_bags_new(context, &UPSTREAM, NULL, 1, NULL, NULL, &made.bags));
    IS_NULL("out", dk_bags_new(context, &UPSTREAM, offsets, 1, NULL, NULL, NULL));
    NEEDS("ids", bags, dk_bags_from_text_ids(context, &UPSTREAM, NULL, NULL, NULL, &made.bags));
    NEEDS("ids", bags, dk_bags_from_number_ids(context, &UPSTREAM, NULL, NULL, NULL, &made.bags));
    NEEDS("points", bags, dk_bags_from_number_ids(context, NULL, ZEROS, NULL, NULL, &made.bags));
    NEEDS("matrices", bags, dk_bags_from_matrices(context, NULL, 1, NULL, NULL, &made.bags));
    NEEDS("bags", bags, dk_bags_subset(context, NULL, (size_t[]){0}, 1, &made.bags));
    NEEDS("positions", bags, dk_bags_subset(context, bags, NULL, 1, &made.bags));
    IS_NULL("bags", dk_bags_points(NULL, &gradient));
    IS_NULL("out", dk_bags_points(bags, NULL));
}

static void null_in_grams(void) {
    IS_NULL("context", dk_gram(NULL, kernel, bags, NULL, NULL, &square, NULL));
    IS_NULL("kernel", dk_gram(context, NULL, bags, NULL, NULL, &square, NULL));
    IS_NULL("a", dk_gram(context, kernel, NULL, bags, NULL, &square, NULL));
    NEEDS("out", report, dk_gram(context, kernel, bags, NULL, NULL, NULL, &made.report));
    const dk_kernel *kernels[] = {kernel, NULL};
    IS_NULL("kernels", dk_grams(context, NULL, 1, bags, NULL, NULL, &square, NULL));
    IS_NULL("kernels[i]", dk_grams(context, kernels + 1, 1, bags, NULL, NULL, &square, NULL));
    IS_NULL("outs", dk_grams(context, kernels, 1, bags, NULL, NULL, NULL, NULL));
    IS_NULL("bags", dk_self_terms(context, kernel, NULL, NULL, &column, NULL));
    IS_NULL("kernel", dk_distances(context, NULL, bags, NULL, NULL, &square, NULL));
    IS_NULL("upstream", dk_gram_backward(context, kernel, bags, NULL, NULL, NULL, &gradient, NULL, NULL));
    IS_NULL("gradient_a", dk_gram_backward(context, kernel, bags, bags, &UPSTREAM, NULL, NULL, &gradient, NULL));
    IS_NULL("inner", dk_entropy_loss(context, NULL, kernel, bags, NULL, room, NULL, NULL));
    IS_NULL("outer", dk_entropy_loss(context, kernel, NULL, bags, NULL, room, NULL, NULL));
    IS_NULL("loss", dk_entropy_loss(context, kernel, kernel, bags, NULL, NULL, &gradient, NULL));
    NEEDS("bags", kernel, dk_fit_kernel(context, NULL, NULL, &made.kernel));
    NEEDS("outer", report, dk_diagnostics(context, kernel, NULL, bags, NULL, &made.report));
    IS_NULL("out", dk_kernel_gaussian(1, NULL));
    NEEDS("notation", kernel, dk_kernel_parse(NULL, &made.kernel));
    NEEDS("kernels[i]", kernel, dk_kernel_sum(kernels, NULL, 2, &made.kernel));
}

static void null_in_learning(void) {
    NEEDS("bags", encoder, dk_fit_encoder(context, NULL, NULL, &made.encoder));
    NEEDS("encoder", bags, dk_encode(context, NULL, bags, NULL, &made.bags));
    NEEDS("encoder", kernel, dk_encoder_kernel(NULL, &made.kernel));
    NEEDS("values", labels, dk_labels_numbers(NULL, &made.labels));
    NEEDS("values", labels, dk_labels_texts(NULL, 1, &made.labels));
    NEEDS("values", labels, dk_labels_flags(NULL, 1, &made.labels));
    IS_NULL("ids", dk_labels_set_ids(labels, NULL, BAGS));
    IS_NULL("names", dk_labels_set_output_names(labels, NULL, 1));
    IS_NULL("groups", dk_labels_set_groups(labels, NULL));
    IS_NULL("labels", dk_labels_set_groups(NULL, labels));
    NEEDS("context", model, dk_fit_model(NULL, bags, labels, NULL, NULL, &made.model));
    NEEDS("labels", model, dk_fit_model(context, bags, NULL, NULL, NULL, &made.model));
    IS_NULL("model", dk_predict(context, NULL, bags, NULL, &column));
    IS_NULL("bags", dk_predict(context, model, NULL, NULL, &column));
    IS_NULL("out", dk_prediction_width(model, NULL, NULL));
    IS_NULL("model", dk_model_fitted(NULL, NULL, &column));
    NEEDS("model", encoder, dk_model_encoder(NULL, &made.encoder));
}

static void null_in_saving_and_describing(void) {
    IS_NULL("path", dk_model_save(model, NULL));
    IS_NULL("path", dk_encoder_save(encoder, NULL));
    NEEDS("path", model, dk_model_load(NULL, &made.model));
    NEEDS("path", encoder, dk_encoder_load(NULL, &made.encoder));
    NEEDS("model", bytes, dk_model_to_bytes(NULL, &made.bytes));
    NEEDS("encoder", bytes, dk_encoder_to_bytes(NULL, &made.bytes));
    NEEDS("bags", bytes, dk_bags_to_bytes(NULL, &made.bytes));
    NEEDS("data", model, dk_model_from_bytes(NULL, 9, &made.model));
    NEEDS("data", encoder, dk_encoder_from_bytes(NULL, 9, &made.encoder));
    NEEDS("data", bags, dk_bags_from_bytes(NULL, 9, &made.bags));
    NEEDS("context", report, dk_context_describe(NULL, &made.report));
    NEEDS("bags", report, dk_bags_describe(NULL, &made.report));
    NEEDS("kernel", report, dk_kernel_describe(NULL, &made.report));
    NEEDS("encoder", report, dk_encoder_describe(NULL, &made.report));
    NEEDS("model", report, dk_model_describe(NULL, &made.report));
    CHECK(dk_bags_count(NULL) + dk_bags_point_count(NULL) + dk_bags_dim(NULL) + dk_report_count(NULL) == 0);
    CHECK(dk_bytes_size(NULL) == 0 && dk_bytes_data(NULL) == NULL);
    dk_context_free(NULL), dk_options_free(NULL), dk_bags_free(NULL), dk_kernel_free(NULL), dk_labels_free(NULL);
    dk_encoder_free(NULL), dk_model_free(NULL), dk_report_free(NULL), dk_bytes_free(NULL);
}

static dk_status gram_into(dk_matrix_mut out) { return dk_gram(context, kernel, bags, NULL, NULL, &out, NULL); }

static void outputs_that_do_not_fit(void) {
    REFUSED(gram_into(column), DK_ERROR_ARGUMENT, "out is 4 x 1, but must be 4 x 4");
    REFUSED(gram_into((dk_matrix_mut){room, DK_F16, 4, 4, 4, 1}), DK_ERROR_ARGUMENT, "DK_F64 or DK_F32");
    REFUSED(gram_into((dk_matrix_mut){room, DK_F64, 4, 4, 3, 1}), DK_ERROR_ARGUMENT, "overlap");
    REFUSED(gram_into((dk_matrix_mut){room, DK_F64, 4, 4, 4, 0}), DK_ERROR_ARGUMENT, "overlap");
    REFUSED(gram_into((dk_matrix_mut){room, DK_F64, 4, 4, PTRDIFF_MAX, 1}), DK_ERROR_ARGUMENT, "overflows");
    REFUSED(gram_into((dk_matrix_mut){(char *)room + 2, DK_F32, 4, 4, 4, 1}), DK_ERROR_ARGUMENT, "aligned");
    IS_NULL("out->data", gram_into(rows_out(NULL, 4, 4)));
    REFUSED(dk_self_terms(context, kernel, bags, NULL, &square, NULL), DK_ERROR_ARGUMENT, "must be 4 x 1");
    REFUSED(dk_distances(context, kernel, bags, NULL, NULL, &column, NULL), DK_ERROR_ARGUMENT, "must be 4 x 4");
    REFUSED(dk_bags_points(bags, &square), DK_ERROR_ARGUMENT, "must be 20 x 2");
    REFUSED(dk_predict(context, model, bags, NULL, &square), DK_ERROR_ARGUMENT, "must be 4 x 1");
    REFUSED(dk_model_fitted(model, NULL, &square), DK_ERROR_ARGUMENT, "must be 4 x 1");

    /* A good first output is not written when a later one is bad. */
    dk_matrix_mut later = rows_out(room + BAGS * BAGS, BAGS, 1);
    const dk_kernel *kernels[] = {kernel, kernel};
    REFUSED(dk_grams(context, kernels, 2, bags, NULL, NULL, (dk_matrix_mut[]){square, later}, NULL), DK_ERROR_ARGUMENT,
            "outs[i] is 4 x 1");
    REFUSED(dk_entropy_loss(context, kernel, kernel, bags, NULL, room, &later, NULL), DK_ERROR_ARGUMENT,
            "gradient is 4 x 1");
    REFUSED(dk_gram_backward(context, kernel, bags, bags, &UPSTREAM, NULL, &gradient, &later, NULL), DK_ERROR_ARGUMENT,
            "gradient_b is 4 x 1");
}

static void arguments_that_do_not_belong_together(void) {
    dk_bags *wider = cohort(context, BAGS, SIZE, DIM + 1);
    REFUSED(dk_gram(context, kernel, wider, bags, NULL, &square, NULL), DK_ERROR_DATA, "3 features, not the 2");
    REFUSED(dk_predict(context, model, wider, NULL, &column), DK_ERROR_DATA, "3 features, not the 2");
    MAKES_NOTHING(made.bags, dk_encode(context, encoder, wider, NULL, &made.bags), DK_ERROR_DATA, "the encoder");
    dk_bags_free(wider);

    double values[BAGS * BAGS] = {[6] = NAN};
    dk_matrix upstream = rows_in(values, BAGS, BAGS), narrow = rows_in(ZEROS, BAGS, 3);
    REFUSED(dk_gram_backward(context, kernel, bags, NULL, &upstream, NULL, &gradient, NULL, NULL), DK_ERROR_DATA,
            "row 1, column 2 is not finite");
    REFUSED(dk_gram_backward(context, kernel, bags, NULL, &narrow, NULL, &gradient, NULL, NULL), DK_ERROR_ARGUMENT,
            "upstream gradient is 4 x 3");
    REFUSED(dk_gram_backward(context, kernel, bags, NULL, &UPSTREAM, NULL, &gradient, &gradient, NULL),
            DK_ERROR_ARGUMENT, "gradient_b must be NULL");
    REFUSED(dk_grams(context, NULL, 0, bags, NULL, NULL, NULL, NULL), DK_ERROR_ARGUMENT, "1 to 64 kernels");
    MAKES_NOTHING(made.bags, dk_bags_subset(context, bags, (size_t[]){0, BAGS}, 2, &made.bags), DK_ERROR_ARGUMENT,
                  "no bag 4 among 4");
    MAKES_NOTHING(made.bags, dk_bags_subset(context, bags, NULL, 0, &made.bags), DK_ERROR_ARGUMENT, "one bag");
    MAKES_NOTHING(made.encoder, dk_model_encoder(model, &made.encoder), DK_ERROR_ARGUMENT, "no encoder");

    const double bandwidths[] = {0, -1, NAN, INFINITY, 1e-200};
    for (size_t index = 0; index < COUNT(bandwidths); index++) {
        MAKES_NOTHING(made.kernel, dk_kernel_gaussian(bandwidths[index], &made.kernel), DK_ERROR_ARGUMENT,
                      "bandwidth must be");
    }
}

static void missing_entries(void) {
    dk_report *report;
    dk_entry entry = {0};
    MUST(dk_bags_describe(bags, &report));
    FAILS(dk_report_find(report, "colour", &entry), DK_ERROR_ARGUMENT, "no entry \"colour\"; it has bags");
    FAILS(dk_report_entry(report, dk_report_count(report), &entry), DK_ERROR_ARGUMENT, "no entry");
    IS_NULL("report", dk_report_entry(NULL, 0, &entry));
    IS_NULL("name", dk_report_find(report, NULL, &entry));
    IS_NULL("out", dk_report_find(report, "bags", NULL));
    CHECK(entry.name == NULL);
    dk_report_free(report);
}

static void bad_options(void) {
    dk_options *options = text_option("precision", "double");
    FAILS(dk_options_set_number(options, "treads", 2), DK_ERROR_OPTION, "\"treads\"");
    CHECK(strstr(dk_last_error(), "threads"));
    FAILS(dk_options_set_text(options, "precision", "half"), DK_ERROR_OPTION, "auto, double, fast");
    FAILS(dk_options_set_number(options, "precision", 2), DK_ERROR_OPTION, "precision");
    FAILS(dk_options_set_texts(options, "precision", NULL, 0), DK_ERROR_OPTION, "precision");
    FAILS(dk_options_set_text(options, "threads", "two"), DK_ERROR_OPTION, "threads");
    FAILS(dk_options_set_numbers(options, "threads", NULL, 0), DK_ERROR_OPTION, "threads");
    FAILS(dk_options_set_numbers(options, "hidden", (double[]){8, 0}, 2), DK_ERROR_OPTION, "hidden");
    const double counts[] = {-1, 1.5, 1e9, NAN, INFINITY};
    for (size_t index = 0; index < COUNT(counts); index++) {
        FAILS(dk_options_set_number(options, "threads", counts[index]), DK_ERROR_OPTION, "whole number");
    }
    FAILS(dk_options_set_text(options, "precision", "\xff"), DK_ERROR_ARGUMENT, "UTF-8");
    FAILS(dk_options_set_numbers(options, "hidden", ZEROS, SIZE_MAX), DK_ERROR_ARGUMENT, "overflows");
    IS_NULL("options", dk_options_set_number(NULL, "threads", 1));
    IS_NULL("options", dk_options_set_progress(NULL, NULL, NULL));
    IS_NULL("options", dk_options_set_warning(NULL, NULL, NULL));
    IS_NULL("name", dk_options_set_number(options, NULL, 1));
    IS_NULL("value", dk_options_set_text(options, "precision", NULL));
    IS_NULL("values", dk_options_set_numbers(options, "hidden", NULL, 1));
    IS_NULL("out", dk_options_new(NULL));
    IS_NULL("out", dk_context_new(NULL, NULL));

    dk_report *report;
    dk_entry precision;
    double values[BAGS];
    dk_matrix_mut out = rows_out(values, BAGS, 1);
    MUST(dk_self_terms(context, kernel, bags, options, &out, &report));
    MUST(dk_report_find(report, "precision", &precision));
    CHECK(strcmp(precision.texts[0], "double") == 0);
    dk_report_free(report);

    MUST(dk_options_set_number(options, "steps", 5));
    REFUSED(dk_gram(context, kernel, bags, NULL, options, &square, NULL), DK_ERROR_OPTION,
            "gram does not use the option \"steps\"; gram takes precision");
    REFUSED(dk_predict(context, model, bags, options, &column), DK_ERROR_OPTION, "\"steps\"");
    MAKES_NOTHING(made.context, dk_context_new(options, &made.context), DK_ERROR_OPTION, "context takes threads");
    dk_options_free(options);
}

static void missing_instruction_set(void) {
#ifdef __aarch64__
    dk_options *options = text_option("instruction_set", "avx2");
#else
    dk_options *options = text_option("instruction_set", "neon");
#endif
    MAKES_NOTHING(made.context, dk_context_new(options, &made.context), DK_ERROR_DEVICE, "cannot run");
    dk_options_free(options);
}

/* Results that depend on every handle. */
static void use_the_handles(double results[BAGS * BAGS + 4 * BAGS]) {
    dk_model *refitted;
    MUST(gram_into(rows_out(results, BAGS, BAGS)));
    probabilities(context, model, bags, results + BAGS * BAGS);
    MUST(dk_fit_model(context, bags, labels, encoder, NULL, &refitted));
    probabilities(context, refitted, bags, results + BAGS * BAGS + 2 * BAGS);
    dk_model_free(refitted);
}

int main(void) {
    start_watchdog();
    CHECK(dk_abi_version() == DK_ABI_VERSION && strcmp(dk_last_error(), "") == 0);
    context = cpu_context(2);
    bags = cohort(context, BAGS, SIZE, DIM);
    labels = cohort_labels(BAGS);
    encoder = brief_encoder(context, bags);
    model = cohort_model(context, bags, NULL);
    MUST(dk_kernel_gaussian(1, &kernel));
    room = filled(ROOM, UNTOUCHED);
    square = rows_out(room, BAGS, BAGS), column = rows_out(room, BAGS, 1), gradient = rows_out(room, POINTS, DIM);

    double before[BAGS * BAGS + 4 * BAGS], after[COUNT(before)];
    use_the_handles(before);
    null_in_bags();
    null_in_grams();
    null_in_learning();
    null_in_saving_and_describing();
    outputs_that_do_not_fit();
    arguments_that_do_not_belong_together();
    missing_entries();
    bad_options();
    missing_instruction_set();
    const char *message = dk_last_error();
    use_the_handles(after);
    CHECK(memcmp(before, after, sizeof before) == 0);
    CHECK(strstr(message, "cannot run"));

    dk_context_free(context);
    dk_bags_free(bags);
    dk_encoder_free(encoder);
    dk_labels_free(labels);
    dk_kernel_free(kernel);
    dk_model_free(model);
    free(room);
    return finish("bad_calls");
}
