/* One context and one model, shared by threads and by forked children. */
#include "support.h"

#include <pthread.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

enum { BAGS = 8, THREADS = 8, ROUNDS = 5 };

static dk_context *context;
static dk_bags *bags, *huge;
static dk_model *model;
static double expected[2 * BAGS];
static atomic_int rounds_done;
static atomic_bool long_call_started, long_call_returned;

static bool predicts_as_before(void) {
    double actual[2 * BAGS];
    probabilities(context, model, bags, actual);
    return memcmp(actual, expected, sizeof actual) == 0;
}

/* Predicts before, during and after the other thread's cancellation. */
static void *predict_repeatedly(void *own_name) {
    dk_options *options = text_option("type", "prob");
    FAILS(dk_options_set_number(options, own_name, 1), DK_ERROR_OPTION, own_name);
    dk_options_free(options);
    while (!long_call_started) {
        usleep(1000);
    }
    int wrong = 0;
    for (int round = 0; !long_call_returned; round++) {
        wrong += !predicts_as_before();
        rounds_done += round < ROUNDS;
    }
    CHECK(wrong == 0 && predicts_as_before());
    CHECK(strstr(dk_last_error(), own_name));
    return NULL;
}

static int32_t cancel_once_the_others_have_worked(void *thread, const char *stage, double fraction) {
    (void)stage;
    if (!pthread_equal(pthread_self(), *(pthread_t *)thread)) {
        record(false, __FILE__, __LINE__, "a callback ran on another thread");
    }
    long_call_started = fraction > 0 || under_valgrind();
    return rounds_done == (THREADS - 1) * ROUNDS;
}

/* Uncancelled, this call would take minutes. */
static void *predict_until_cancelled(void *unused) {
    pthread_t self = pthread_self();
    double class = UNTOUCHED;
    dk_matrix_mut out = rows_out(&class, 1, 1);
    dk_options *options = text_option("type", "response");
    MUST(dk_options_set_progress(options, cancel_once_the_others_have_worked, &self));
    FAILS(dk_predict(context, model, huge, options, &out), DK_ERROR_CANCELLED, "cancelled");
    long_call_started = long_call_returned = true;
    CHECK(class == UNTOUCHED && predicts_as_before());
    dk_options_free(options);
    return unused;
}

static void eight_threads_of_which_one_is_cancelled(void) {
    pthread_t threads[THREADS];
    char names[THREADS][24];
    for (int index = 0; index < THREADS; index++) {
        snprintf(names[index], sizeof names[index], "thread_%d", index);
        void *(*work)(void *) = index == 0 ? predict_until_cancelled : predict_repeatedly;
        CHECK(pthread_create(&threads[index], NULL, work, names[index]) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    CHECK(strcmp(dk_last_error(), "") == 0);
}

#ifndef _WIN32
static bool succeeds_in_a_child(bool (*work)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        start_watchdog();
        _exit(work() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
}

static bool refit_and_predict(void) {
    model = cohort_model(context, bags, NULL);
    return predicts_as_before();
}

static bool predict_and_fork_again(void) { return predicts_as_before() && succeeds_in_a_child(predicts_as_before); }

static bool replace_the_context(void) {
    dk_context_free(context);
    context = cpu_context(3);
    return predicts_as_before();
}

static void forked_children(void) {
    CHECK(succeeds_in_a_child(refit_and_predict));
    CHECK(succeeds_in_a_child(predict_and_fork_again));
    CHECK(succeeds_in_a_child(replace_the_context));
    CHECK(predicts_as_before());
}
#endif

int main(void) {
    start_watchdog();
    context = cpu_context(4);
    bags = cohort(context, BAGS, sized(300, 40), 2);
    huge = cohort(context, 1, sized(2000000, 20000), 2);
    model = cohort_model(context, bags, NULL);
    probabilities(context, model, bags, expected);

    eight_threads_of_which_one_is_cancelled();
#ifndef _WIN32
    /* A child has to abandon what its parent's other threads held, which memcheck counts as leaks. */
    if (!under_valgrind()) {
        forked_children();
    }
#endif

    dk_model_free(model);
    dk_bags_free(huge);
    dk_bags_free(bags);
    dk_context_free(context);
    return finish("sharing");
}
