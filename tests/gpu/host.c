/* How the CUDA back end treats its host: contexts, forks, threads, cancelling, and machines that fall short.
 * It runs on a real driver too, without the cases that need to alter the machine. */
#include "../c/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#include "../emulator/machine.h"

enum { BAGS = 6, ENTRIES = BAGS * BAGS };

static void *driver;
/* NULL on a real driver. */
static Machine *machine;
static dk_kernel *kernel;

static dk_status open_cuda(dk_context **context) {
    dk_options *options = text_option("device", "cuda");
    dk_status status = dk_context_new(options, context);
    dk_options_free(options);
    return status;
}

static dk_status gram(dk_context *context, const dk_bags *bags, const dk_options *options, double *values) {
    dk_matrix_mut out = rows_out(values, BAGS, BAGS);
    return dk_gram(context, kernel, bags, NULL, options, &out, NULL);
}

/* Calls a driver function that takes one pointer. */
static void call_driver(const char *name, void *argument) {
    int (*function)(void *);
    *(void **)&function = dlsym(driver, name);
    CHECK(function(argument) == 0);
}

static void *current_context(void) {
    void *context;
    call_driver("cuCtxGetCurrent", &context);
    return context;
}

static void machines_that_fall_short(void) {
    const Machine original = *machine;
    dk_context *context;
    machine->driver_version = 11080;
    MAKES_NOTHING(context, open_cuda(&context), DK_ERROR_DEVICE, "driver is too old: it supports CUDA 11.8");
    *machine = original, machine->devices = 0;
    MAKES_NOTHING(context, open_cuda(&context), DK_ERROR_DEVICE, "found no GPU");
    *machine = original, machine->capability_major = 7;
    MAKES_NOTHING(context, open_cuda(&context), DK_ERROR_DEVICE, "compute capability 7.0");
    *machine = original;
}

static int32_t check_context(void *expected, const char *stage, double fraction) {
    (void)stage, (void)fraction;
    CHECK(current_context() == expected);
    return 0;
}

static void the_callers_context_stays_current(void *own) {
    double values[ENTRIES];
    dk_context *context;
    dk_options *options;
    MUST(dk_options_new(&options));
    MUST(dk_options_set_progress(options, check_context, own));
    MUST(open_cuda(&context));
    CHECK(current_context() == own);
    dk_bags *bags = cohort(context, BAGS, machine ? 300 : 100000, 3);
    MUST(gram(context, bags, options, values));
    CHECK(current_context() == own);
    dk_bags_free(bags), dk_options_free(options), dk_context_free(context);
    CHECK(current_context() == own);
}

static void under_another_context(void) {
    int (*create)(void **, unsigned, int);
    *(void **)&create = dlsym(driver, "cuCtxCreate_v2");
    void *own;
    CHECK(create(&own, 0, 0) == 0);
    the_callers_context_stays_current(own);
    call_driver("cuCtxDestroy_v2", own);
}

static void a_forked_child_is_refused(dk_context *context, const dk_bags *bags) {
    double values[ENTRIES];
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        dk_context *fresh;
        FAILS(gram(context, bags, NULL, values), DK_ERROR_DEVICE, "forked child");
        MAKES_NOTHING(fresh, open_cuda(&fresh), DK_ERROR_DEVICE, "forked child");
        dk_context_free(context);
        MUST(gram(cpu_context(2), bags, NULL, values));
        _exit(failed);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    MUST(gram(context, bags, NULL, values));
}

typedef struct {
    dk_context *context;
    const dk_bags *bags;
    double values[ENTRIES];
} Call;

static void *run_call(void *argument) {
    Call *call = argument;
    MUST(gram(call->context, call->bags, NULL, call->values));
    return NULL;
}

static void threads_share_a_context(dk_context *context, const dk_bags *bags) {
    Call alone = {context, bags, {0}}, calls[] = {alone, alone, alone, alone};
    pthread_t threads[COUNT(calls)];
    run_call(&alone);
    for (size_t i = 0; i < COUNT(calls); i++) {
        pthread_create(&threads[i], NULL, run_call, &calls[i]);
    }
    for (size_t i = 0; i < COUNT(calls); i++) {
        pthread_join(threads[i], NULL);
        CHECK(memcmp(calls[i].values, alone.values, sizeof alone.values) == 0);
    }
}

static int32_t stop_once_begun(void *stopped_at, const char *stage, double fraction) {
    (void)stage;
    *(double *)stopped_at = fraction;
    return fraction > 0;
}

static void a_long_call_can_be_cancelled(dk_context *context, const dk_bags *small) {
    double values[ENTRIES], stopped_at = 0;
    dk_bags *bags = cohort(context, BAGS, machine ? 10000 : 2000000, 2);
    dk_options *options;
    MUST(dk_options_new(&options));
    MUST(dk_options_set_progress(options, stop_once_begun, &stopped_at));
    FAILS(gram(context, bags, options, values), DK_ERROR_CANCELLED, "cancelled");
    CHECK(stopped_at < 0.01);
    MUST(gram(context, small, NULL, values));
    dk_options_free(options), dk_bags_free(bags);
}

static double last_loss_of_training(dk_context *context, const dk_bags *bags) {
    dk_options *options = number_option("steps", 2);
    MUST(dk_options_set_number(options, "batch_points", 20));
    dk_encoder *encoder;
    dk_report *report;
    dk_entry losses;
    MUST(dk_fit_encoder(context, bags, options, &encoder));
    MUST(dk_encoder_describe(encoder, &report));
    MUST(dk_report_find(report, "loss", &losses));
    const double loss = losses.numbers[1];
    dk_report_free(report), dk_encoder_free(encoder), dk_options_free(options);
    return loss;
}

/* A context that has kept nothing yet, on a device with this much free. */
static dk_context *context_with_room(size_t bytes) {
    dk_context *context;
    machine->memory = SIZE_MAX;
    MUST(open_cuda(&context));
    machine->memory = machine->allocated + bytes;
    return context;
}

static void input_larger_than_memory_streams_through(dk_context *context) {
    double roomy[ENTRIES], tight[ENTRIES];
    const size_t memory = machine->memory, size = 30000, dim = 4;
    dk_bags *large = cohort(context, BAGS, size, dim), *small = cohort(context, BAGS, 2, dim);
    dk_matrix_mut outs[] = {rows_out(roomy, BAGS, BAGS), rows_out(tight, BAGS, BAGS)};
    MUST(dk_gram(context, kernel, large, small, NULL, &outs[0], NULL));
    const double loss = last_loss_of_training(context, large);
    context = context_with_room(BAGS * size * dim * sizeof(float) / 4);
    MUST(dk_gram(context, kernel, large, small, NULL, &outs[1], NULL));
    CHECK(memcmp(roomy, tight, sizeof roomy) == 0);
    CHECK(last_loss_of_training(context, large) == loss);

    dk_encoder *encoder;
    dk_context_free(context), context = context_with_room(10000);
    MAKES_NOTHING(encoder, dk_fit_encoder(context, large, NULL, &encoder), DK_ERROR_MEMORY, "not enough GPU memory");
    FAILS(dk_gram(context, kernel, large, small, NULL, &outs[1], NULL), DK_ERROR_MEMORY, "not enough GPU memory");
    machine->memory = memory;
    dk_bags_free(large), dk_bags_free(small), dk_context_free(context);
}

/* G is also too large for one of the library's pinned buffers. */
static void a_gram_larger_than_memory_is_added_up_on_the_host(dk_context *context) {
    enum { MANY = 800 };
    static double roomy[MANY * MANY], tight[MANY * MANY];
    const size_t memory = machine->memory;
    dk_bags *bags = cohort(context, MANY, 1, 2);
    dk_matrix_mut outs[] = {rows_out(roomy, MANY, MANY), rows_out(tight, MANY, MANY)};
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &outs[0], NULL));
    context = context_with_room(sizeof tight / 2);
    MUST(dk_gram(context, kernel, bags, NULL, NULL, &outs[1], NULL));
    CHECK(memcmp(roomy, tight, sizeof roomy) == 0);
    machine->memory = memory;
    dk_bags_free(bags), dk_context_free(context);
}

static void a_fault_in_any_launch_is_reported(dk_context *context, const dk_bags *bags) {
    dk_options *options = number_option("steps", 1);
    dk_encoder *encoder;
    const long before = machine->launches;
    MUST(dk_fit_encoder(context, bags, options, &encoder));
    dk_encoder_free(encoder);
    for (long launch = machine->launches - before; launch-- > 0;) {
        machine->launches_until_fault = launch;
        MAKES_NOTHING(encoder, dk_fit_encoder(context, bags, options, &encoder), DK_ERROR_DEVICE, "launch failure");
    }
    machine->launches_until_fault = -1;
    dk_options_free(options);
}

static size_t downloaded_by_training(dk_context *context, const dk_bags *bags, dk_options *options, int steps) {
    dk_encoder *encoder;
    const size_t before = machine->downloaded;
    MUST(dk_options_set_number(options, "steps", steps));
    MUST(dk_fit_encoder(context, bags, options, &encoder));
    dk_encoder_free(encoder);
    return machine->downloaded - before;
}

/* Four sums, and a matrix of bags by bags for each of the log-determinant and the diagnostics. */
static void check_downloads_of_a_step(dk_context *context, const dk_bags *bags, dk_options *options) {
    for (int with = 0; with < 4; with++) {
        const int logdet = with % 2, diagnostics = with / 2;
        MUST(dk_options_set_number(options, "logdet", 0.01 * logdet));
        MUST(dk_options_set_number(options, "diagnostics_every", diagnostics));
        const size_t step =
            downloaded_by_training(context, bags, options, 2) - downloaded_by_training(context, bags, options, 1);
        CHECK(step == (4 + (size_t)(logdet + diagnostics) * ENTRIES) * sizeof(double));
    }
    dk_options_free(options);
}

static void training_stays_on_the_device(dk_context *context, const dk_bags *points) {
    enum { ITEMS = 9 };
    double counts[BAGS * ITEMS];
    for (int i = 0; i < BAGS * ITEMS; i++) {
        counts[i] = i * i % 7;
    }
    const dk_matrix matrix = {counts, DK_F64, BAGS, ITEMS, ITEMS, 1};
    dk_bags *counted;
    MUST(dk_count_bags_dense(context, &matrix, NULL, NULL, NULL, &counted));
    check_downloads_of_a_step(context, points, text_option("encoder", "network"));
    check_downloads_of_a_step(context, counted, text_option("encoder", "table"));
    check_downloads_of_a_step(context, counted, number_option("batch_points", 4));
    dk_bags_free(counted);
}

int main(void) {
    start_watchdog();
    driver = dlopen("libcuda.so", RTLD_NOW);
    driver = driver ? driver : dlopen("libcuda.so.1", RTLD_NOW);
    if (!CHECK(driver != NULL)) {
        return finish("gpu host");
    }
    machine = dlsym(driver, "emulated_machine");
    MUST(dk_kernel_gaussian(0.5, &kernel));
    if (machine) {
        machines_that_fall_short();
    }
    dk_context *context;
    MUST(open_cuda(&context));
    the_callers_context_stays_current(NULL);
    under_another_context();

    dk_bags *bags = cohort(context, BAGS, 40, 3);
    a_forked_child_is_refused(context, bags);
    threads_share_a_context(context, bags);
    a_long_call_can_be_cancelled(context, bags);
    if (machine) {
        input_larger_than_memory_streams_through(context);
        a_gram_larger_than_memory_is_added_up_on_the_host(context);
        a_fault_in_any_launch_is_reported(context, bags);
        training_stays_on_the_device(context, bags);
    }
    dk_bags_free(bags), dk_kernel_free(kernel), dk_context_free(context);
    /* The primary context and the module stay. */
    CHECK(!machine || (machine->allocated == 0 && machine->handles == 2));
    return finish("gpu host");
}
