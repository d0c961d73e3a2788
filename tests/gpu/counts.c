/* Prints what the library asks of the driver, and holds it to its limits. The emulator stands for a card of 132
 * multiprocessors here, and runs no kernels. */
#include "../c/support.h"

#include <dlfcn.h>

#include "../emulator/machine.h"

static Machine *machine;

static void row(const char *what, double count, double most) {
    printf("| %s | %.4g | ", what, count);
    isinf(most) ? puts("|") : printf("%.4g |\n", most);
    CHECK(count <= most);
}

static dk_context *open_cuda(void) {
    dk_context *context;
    dk_options *options = text_option("device", "cuda");
    MUST(dk_context_new(options, &context));
    dk_options_free(options);
    return context;
}

static void start_counting(void) {
    machine->uploaded = machine->downloaded = 0;
    machine->calls = machine->context_calls = machine->allocations = machine->launches = 0;
    machine->downloads = machine->waits = 0;
    machine->pairs = machine->tensor_pairs = 0;
}

/* Standard normal points in f32. Bag i has i * `growth` more than `size`, and then the last has `extra`. */
static dk_bags *normal_cohort(dk_context *context, size_t count, size_t size, size_t growth, size_t extra,
                              size_t dim) {
    uint64_t state = 1, *offsets = calloc(count + 1, sizeof *offsets);
    for (size_t bag = 0; bag < count; bag++) {
        offsets[bag + 1] = offsets[bag] + size + bag * growth;
    }
    offsets[count] += extra;
    /* One long run of values comes round again and again, since drawing them all would take longer than a fit. */
    enum { PERIOD = 1000003 };
    const size_t len = offsets[count] * dim;
    float *values = malloc(len * sizeof *values);
    for (size_t i = 0; i < len; i++) {
        const double radius = i < PERIOD ? sqrt(-2 * log(1 - uniform(&state))) : 0;
        values[i] = i < PERIOD ? (float)(radius * cos(2 * M_PI * uniform(&state))) : values[i - PERIOD];
    }
    const dk_matrix points = {values, DK_F32, offsets[count], dim, (ptrdiff_t)dim, 1};
    dk_bags *bags;
    MUST(dk_bags_new(context, &points, offsets, count, NULL, NULL, &bags));
    free(values), free(offsets);
    return bags;
}

static Machine training(const dk_bags *bags, dk_options *options, int steps) {
    dk_context *context = open_cuda();
    dk_encoder *encoder;
    MUST(dk_options_set_number(options, "steps", steps));
    start_counting();
    MUST(dk_fit_encoder(context, bags, options, &encoder));
    const Machine counted = *machine;
    dk_encoder_free(encoder), dk_context_free(context);
    return counted;
}

/* The mean of the steps that follow the first. It frees the bags and the options. */
static void later_steps(const char *what, dk_bags *bags, dk_options *options) {
    enum { STEPS = 40 };
    char name[200];
    /* The first context of a process also looks up each kernel. */
    training(bags, options, 1);
    const Machine first = training(bags, options, 1), all = training(bags, options, 1 + STEPS);
    snprintf(name, sizeof name, "%s: driver calls", what);
    row(name, (double)(all.calls - first.calls) / STEPS, 10);
    row("… of which only change the context", (double)(all.context_calls - first.context_calls) / STEPS, INFINITY);
    row("… kernels", (double)(all.launches - first.launches) / STEPS, INFINITY);
    row("… allocations, in all 40 steps", (double)(all.allocations - first.allocations), 0);
    dk_options_free(options), dk_bags_free(bags);
}

static dk_bags *counted_cohort(dk_context *context) {
    enum { BAGS = 200, ITEMS = 600 };
    static double counts[BAGS * ITEMS];
    uint64_t state = 1;
    for (int i = 0; i < BAGS * ITEMS; i++) {
        counts[i] = i % ITEMS == i / ITEMS || uniform(&state) < 0.05;
    }
    const dk_matrix matrix = rows_in(counts, BAGS, ITEMS);
    dk_bags *bags;
    MUST(dk_count_bags_dense(context, &matrix, NULL, NULL, NULL, &bags));
    return bags;
}

static void training_steps(dk_context *context) {
    dk_options *large = number_option("batch_points", 200);
    MUST(dk_options_set_number(large, "batch_bags", 50));
    later_steps("a step of 50 × 200 × 10", normal_cohort(context, 50, 200, 0, 0, 10), large);
    /* These are too many points to be kept on the device for so few steps. */
    dk_bags *unequal = normal_cohort(context, 100, 5, 1, 200000, 10);
    later_steps("a step on unequal bags", unequal, number_option("batch_points", 64));
    later_steps("a step of a table", counted_cohort(context), text_option("encoder", "table"));
    later_steps("a step of a table, sampled", counted_cohort(context), number_option("batch_points", 10));
}

static void a_gram_of_many_bags(dk_context *context) {
    enum { BAGS = 2000 };
    dk_bags *bags = normal_cohort(context, BAGS, 50, 0, 0, 32);
    dk_kernel *kernel;
    double *values = filled(BAGS * BAGS, 0);
    dk_matrix_mut out = rows_out(values, BAGS, BAGS);
    MUST(dk_kernel_gaussian(4, &kernel));
    start_counting();
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &out, NULL));
    row("the Gram of 2,000 × 50 × 32: bytes downloaded, over those of G",
        machine->downloaded / (8.0 * BAGS * BAGS), 1);
    free(values), dk_kernel_free(kernel), dk_bags_free(bags);
}

static void a_default_fit(dk_context *context, size_t count, size_t size, size_t dim) {
    char name[200];
    dk_bags *bags = normal_cohort(context, count, size, 0, 0, dim);
    dk_labels *labels = cohort_labels(count);
    dk_model *model;
    start_counting();
    MUST(dk_fit_model(context, bags, labels, NULL, NULL, &model));
    snprintf(name, sizeof name, "a default fit to %zu × %zu × %zu: blocking downloads", count, size, dim);
    row(name, (double)machine->downloads, 49);
    row("… waits for the device", (double)machine->waits, INFINITY);
    row("… kernels", (double)machine->launches, INFINITY);
    /* Choosing the landmarks uploads a sample. */
    row("… bytes uploaded, over those of the points", machine->uploaded / (4.0 * count * size * dim), 1.2);
    row("… share of the pairs that are not on the tensor cores", 1 - machine->tensor_pairs / machine->pairs, 0.2);

    dk_bags *new_bags = normal_cohort(context, 2, 10000, 0, 0, dim);
    double predictions[2];
    dk_matrix_mut out = rows_out(predictions, 2, 1);
    start_counting();
    MUST(dk_predict(context, model, new_bags, NULL, &out));
    /* The rest is the kernels' arguments. Sending the landmarks again would add over a tenth. */
    row("a prediction of 2 × 10,000 points: the same ratio of bytes", machine->uploaded / (4.0 * 20000 * dim), 1.1);
    dk_bags_free(new_bags), dk_model_free(model), dk_labels_free(labels), dk_bags_free(bags);
}

int main(void) {
    start_watchdog();
    void *driver = dlopen("libcuda.so", RTLD_NOW);
    machine = driver ? dlsym(driver, "emulated_machine") : NULL;
    if (!CHECK(machine != NULL)) {
        return finish("gpu counts");
    }
    machine->only_counts = 1, machine->multiprocessors = 132, machine->memory = (size_t)80 << 30;
    puts("| work | count | limit |\n| --- | ---: | ---: |");
    dk_context *context = open_cuda();
    training_steps(context);
    a_gram_of_many_bags(context);
    a_default_fit(context, 50, 100000, 12);
    dk_context_free(context);
    return finish("gpu counts");
}
