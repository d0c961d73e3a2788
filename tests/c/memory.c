/* Memory stays flat over many calls, and work that cannot fit is refused. */
#include "support.h"

static dk_context *context;
static dk_kernel *kernel;

static void one_round(uint64_t *state, int round) {
    enum { MOST_BAGS = 12, MOST_POINTS = 60, MOST_DIM = 20 };
    static double room[MOST_BAGS * MOST_POINTS * MOST_DIM];
    size_t count = 4 + (size_t)(uniform(state) * (MOST_BAGS - 3));
    size_t size = 2 + (size_t)(uniform(state) * (MOST_POINTS - 1)), dim = 1 + (size_t)(uniform(state) * MOST_DIM);
    dk_bags *bags = cohort(context, count, size, dim);
    dk_matrix_mut square = rows_out(room, count, count), gradient = rows_out(room, count * size, dim);
    dk_report *report;
    double loss;
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &square, &report));
    MUST(dk_entropy_loss(context, kernel, kernel, bags, NULL, &loss, &gradient, NULL));
    if (dk_gram(context, kernel, bags, NULL, NULL, &gradient, NULL) == DK_OK) {
        record(false, __FILE__, __LINE__, "an output of the wrong shape was accepted");
    }
    if (round % 50 == 0) {
        dk_context *brief = cpu_context(2);
        dk_encoder *encoder = brief_encoder(brief, bags);
        dk_model *model = cohort_model(brief, bags, encoder);
        probabilities(brief, model, bags, room);
        dk_model_free(model);
        dk_encoder_free(encoder);
        dk_context_free(brief);
    }
    dk_report_free(report);
    dk_bags_free(bags);
}

/* The bags of the later rounds alone hold over 80 MB. Smaller leaks are for `make test-valgrind`. */
static void flat_over_changing_shapes(void) {
    uint64_t state = 3;
    double settled = 0;
    for (int round = 0; round < 5000; round++) {
        one_round(&state, round);
        settled = round < 1000 ? peak_megabytes() : settled;
    }
    printf("peak memory: %.1f MB after 1,000 rounds, %.1f MB after 5,000\n", settled, peak_megabytes());
    CHECK(peak_megabytes() < settled + 4);
}

static void refusals(void) {
    enum { MANY = 200000 };
    const size_t gram_bytes = sizeof(double) * MANY * MANY, endless = (size_t)1 << 40;
    dk_bags *many = cohort(context, MANY, 1, 1), *bags;
    /* Touching this output would end the process. */
    void *addresses = reserve_addresses(gram_bytes);
    CHECK(addresses);
    /* The limit makes the outcome the same on a machine that grants any allocation. */
#ifdef _WIN32
    /* Reserved addresses do not count there. */
    CHECK(limit_memory(4000000000u));
#else
    CHECK(limit_memory(gram_bytes + 4000000000u));
#endif

    double loss = UNTOUCHED;
    dk_matrix_mut out = rows_out(addresses, MANY, MANY);
    FAILS(dk_gram(context, kernel, many, NULL, NULL, &out, NULL), DK_ERROR_MEMORY, "320.000 GB");
    FAILS(dk_distances(context, kernel, many, many, NULL, &out, NULL), DK_ERROR_MEMORY, "200000 x 200000");
    FAILS(dk_entropy_loss(context, kernel, kernel, many, NULL, &loss, NULL, NULL), DK_ERROR_MEMORY, "GB");
    CHECK(loss == UNTOUCHED);

    dk_model *model;
    dk_labels *labels = cohort_labels(MANY);
    dk_options *svm = text_option("learner", "svm");
    MAKES_NOTHING(model, dk_fit_model(context, many, labels, NULL, svm, &model), DK_ERROR_MEMORY, "not 200000");
    dk_options_free(svm);
    dk_labels_free(labels);

    dk_matrix repeated = {&loss, DK_F64, endless, 1, 0, 0};
    MAKES_NOTHING(bags, dk_bags_new(context, &repeated, (uint64_t[]){0, endless}, 1, NULL, NULL, &bags),
                  DK_ERROR_MEMORY, "the points");
    MAKES_NOTHING(labels, dk_labels_numbers(&repeated, &labels), DK_ERROR_MEMORY, "the labels");

    double *terms = filled(MANY, UNTOUCHED);
    out = rows_out(terms, MANY, 1);
    MUST(dk_self_terms(context, kernel, many, NULL, &out, NULL));
    CHECK(fabs(terms[0] - 1) <= 2e-6 && fabs(terms[MANY - 1] - 1) <= 2e-6);
    free(terms);
    release_addresses(addresses, gram_bytes);
    dk_bags_free(many);
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    MUST(dk_kernel_gaussian(1, &kernel));
    if (under_valgrind()) {
        /* It counts every byte itself, and cannot live under a limit on addresses. */
        uint64_t state = 3;
        for (int round = 0; round < 40; round++) {
            one_round(&state, round);
        }
    } else {
        flat_over_changing_shapes();
        refusals();
    }
    dk_kernel_free(kernel);
    dk_context_free(context);
    return finish("memory");
}
