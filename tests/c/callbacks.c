/* Progress, warnings and cancelling. The cancelled calls would take minutes if they went on. */
#include "support.h"

#include <pthread.h>

static dk_context *context;
static dk_kernel *kernel;
static pthread_t caller;

typedef struct {
    /* The call is cancelled at its first report from this one on that shows some work done. */
    int cancel_from;
    int reports, elsewhere, out_of_order, after_cancelling;
    bool cancelled;
    double fraction;
    char text[200];
} observer;

static int32_t observe(void *user_data, const char *stage, double fraction) {
    observer *seen = user_data;
    seen->elsewhere += !pthread_equal(pthread_self(), caller);
    seen->out_of_order += !(fraction >= seen->fraction && fraction <= 1);
    seen->after_cancelling += seen->cancelled;
    seen->fraction = fraction;
    snprintf(seen->text, sizeof seen->text, "%s", stage);
    return seen->cancelled = ++seen->reports >= seen->cancel_from && (fraction > 0 || under_valgrind());
}

static void note_warning(void *user_data, const char *message) { observe(user_data, message, 0); }

static int32_t cancel_at_once(void *user_data, const char *stage, double fraction) {
    (void)user_data, (void)stage, (void)fraction;
    return -1;
}

static observer *watch(dk_options *options) {
    static observer seen;
    seen = (observer){.cancel_from = 4};
    MUST(dk_options_set_progress(options, observe, &seen));
    return &seen;
}

static bool well_behaved(const observer *seen, const char *stage) {
    return seen->elsewhere + seen->out_of_order + seen->after_cancelling == 0 && strcmp(seen->text, stage) == 0;
}

static double small_gram(void) {
    double value;
    dk_matrix_mut out = rows_out(&value, 1, 1);
    dk_bags *bags = cohort(context, 1, sized(1500, 300), 2);
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &out, NULL));
    dk_bags_free(bags);
    return value;
}

static void cancelling_inside_one_huge_pair(void) {
    const size_t size = sized(4000000, 30000);
    double before = small_gram(), *room = filled(size, UNTOUCHED);
    dk_bags *huge = cohort(context, 1, size, 1);
    dk_matrix_mut out = rows_out(room, 1, 1), gradient = rows_out(room, size, 1);
    dk_matrix upstream = rows_in(&before, 1, 1);
    dk_options *options = text_option("precision", "auto");
    dk_report *report;

    observer *seen = watch(options);
    MAKES_NOTHING(report, dk_gram(context, kernel, huge, huge, options, &out, &report), DK_ERROR_CANCELLED,
                  "cancelled");
    CHECK(well_behaved(seen, "gram"));
    seen = watch(options);
    FAILS(dk_gram_backward(context, kernel, huge, NULL, &upstream, options, &gradient, NULL, NULL), DK_ERROR_CANCELLED,
          "cancelled");
    CHECK(well_behaved(seen, "gram_backward"));
    CHECK(all_equal(room, size, UNTOUCHED));
    CHECK(small_gram() == before);
    dk_options_free(options);
    dk_bags_free(huge);
    free(room);
}

static bool same_encoder(dk_encoder *first, dk_encoder *second) {
    dk_bytes *one, *other;
    MUST(dk_encoder_to_bytes(first, &one));
    MUST(dk_encoder_to_bytes(second, &other));
    bool same = dk_bytes_size(one) == dk_bytes_size(other) &&
                memcmp(dk_bytes_data(one), dk_bytes_data(other), dk_bytes_size(one)) == 0;
    dk_bytes_free(one), dk_bytes_free(other), dk_encoder_free(first), dk_encoder_free(second);
    return same;
}

static void cancelling_inside_training(void) {
    dk_bags *bags = cohort(context, 16, sized(200, 10), 4);
    dk_encoder *before = brief_encoder(context, bags), *encoder;
    dk_options *options = number_option("steps", 1e7);
    observer *seen = watch(options);
    MAKES_NOTHING(encoder, dk_fit_encoder(context, bags, options, &encoder), DK_ERROR_CANCELLED, "cancelled");
    CHECK(well_behaved(seen, "fit_encoder"));
    CHECK(same_encoder(before, brief_encoder(context, bags)));
    dk_options_free(options);
    dk_bags_free(bags);
}

static void cancelling_inside_a_fit(void) {
    dk_bags *bags = cohort(context, 4, sized(500000, 5000), 1);
    dk_labels *labels = cohort_labels(4);
    dk_model *model;
    dk_options *options = number_option("bandwidth", 1);
    MUST(dk_options_set_number(options, "landmarks", 0));
    observer *seen = watch(options);
    MAKES_NOTHING(model, dk_fit_model(context, bags, labels, NULL, options, &model), DK_ERROR_CANCELLED, "cancelled");
    CHECK(well_behaved(seen, "fit_model"));
    dk_options_free(options);
    dk_labels_free(labels);
    dk_bags_free(bags);
}

static void cancelling_before_any_work(void) {
    dk_bags *bags = cohort(context, 4, 5, 2);
    dk_model *model = cohort_model(context, bags, NULL);
    double *classes = filled(4, UNTOUCHED);
    dk_matrix_mut out = rows_out(classes, 4, 1);
    dk_options *options = text_option("type", "response");
    MUST(dk_options_set_progress(options, cancel_at_once, NULL));
    FAILS(dk_predict(context, model, bags, options, &out), DK_ERROR_CANCELLED, "cancelled");
    CHECK(all_equal(classes, 4, UNTOUCHED));
    MUST(dk_options_set_progress(options, NULL, NULL));
    MUST(dk_predict(context, model, bags, options, &out));
    CHECK(classes[0] == 0 && classes[1] == 1);
    dk_options_free(options);
    dk_model_free(model);
    dk_bags_free(bags);
    free(classes);
}

static int32_t call_the_library(void *user_data, const char *stage, double fraction) {
    (void)stage, (void)fraction;
    *(double *)user_data = small_gram();
    return 0;
}

static void a_callback_may_use_the_context(void) {
    double inner = 0, outer = 0;
    dk_matrix_mut out = rows_out(&outer, 1, 1);
    dk_bags *bags = cohort(context, 1, sized(40000, 300), 2);
    dk_options *options = text_option("precision", "double");
    MUST(dk_options_set_progress(options, call_the_library, &inner));
    MUST(dk_gram(context, kernel, bags, NULL, options, &out, NULL));
    CHECK(inner == small_gram() && fabs(outer - inner) < 0.01);
    dk_options_free(options);
    dk_bags_free(bags);
}

static void warnings(void) {
    observer seen = {0};
    dk_bags *bags;
    dk_matrix points = rows_in((double[]){0.1, 7, 0.2, 7, 0.3, 9, 0.4, 9}, 4, 2);
    dk_options *options = text_option("bag_level_features", "drop");
    MUST(dk_options_set_texts(options, "feature_names", (const char *[]){"CD4", "batch"}, 2));
    MUST(dk_options_set_warning(options, note_warning, &seen));
    MUST(dk_bags_new(context, &points, (uint64_t[]){0, 2, 4}, 2, NULL, options, &bags));
    CHECK(seen.reports == 1 && seen.elsewhere == 0 && strstr(seen.text, "\"batch\"") && dk_bags_dim(bags) == 1);
    dk_options_free(options);
    dk_bags_free(bags);
}

int main(void) {
    start_watchdog();
    caller = pthread_self();
    MUST(dk_kernel_gaussian(1, &kernel));
    for (int threads = 1; threads <= 4; threads += 3) {
        context = cpu_context(threads);
        cancelling_inside_one_huge_pair();
        cancelling_inside_training();
        cancelling_inside_a_fit();
        cancelling_before_any_work();
        a_callback_may_use_the_context();
        warnings();
        dk_context_free(context);
    }
    dk_kernel_free(kernel);
    return finish("callbacks");
}
