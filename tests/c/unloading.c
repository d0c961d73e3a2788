/* A host that exits, forks or unloads the library while its threads still run. They do for a moment after a context is
 * freed, and for longer after an eigendecomposition is cancelled. Each case has a process of its own,
 * except on Windows, which cannot fork.
 */
#include "support.h"

#include <pthread.h>

#ifdef _WIN32
#define LIBRARY_FILE "distkern.dll"
enum { RTLD_NOW = 0, RTLD_NOLOAD = 1 };
static void *dlopen(const char *file, int mode) { return mode ? GetModuleHandleA(LIBRARY_FILE) : LoadLibraryA(file); }
static int dlclose(void *module) { return !FreeLibrary(module); }
#define dlsym(module, name) (void (*)(void)) GetProcAddress(module, name)
#else
#include <dlfcn.h>
#include <sys/wait.h>
#ifdef __APPLE__
#define LIBRARY_FILE "libdistkern.dylib"
#else
#define LIBRARY_FILE "libdistkern.so"
#endif
#endif

enum { BAGS = 2000 };

static char path[4096];
static void *library;

/* The program is not linked to the library, or nothing could unload it. */
#define LOADED(name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "unloading: failed: %s\n", what);
        _exit(EXIT_FAILURE);
    }
}

static int32_t cancel_the_factorisation(void *unused, const char *stage, double fraction) {
    (void)unused, (void)fraction;
    return strcmp(stage, "factorisation") == 0;
}

static dk_status map(size_t count, dk_progress_callback callback) {
    static double values[BAGS * 2];
    static uint64_t offsets[BAGS + 1];
    uint64_t state = 1;
    for (size_t bag = 0; bag < BAGS; bag++) {
        values[2 * bag] = uniform(&state), values[2 * bag + 1] = uniform(&state), offsets[bag + 1] = bag + 1;
    }
    dk_options *options;
    dk_context *context;
    dk_bags *bags;
    dk_report *report;
    dk_matrix points = rows_in(values, count, 2);
    require(LOADED(dk_options_new)(&options) == DK_OK && LOADED(dk_options_set_number)(options, "threads", 4) == DK_OK &&
                LOADED(dk_context_new)(options, &context) == DK_OK &&
                LOADED(dk_bags_new)(context, &points, offsets, count, NULL, NULL, &bags) == DK_OK,
            "making bags");
    LOADED(dk_options_free)(options);
    require(LOADED(dk_options_new)(&options) == DK_OK &&
                LOADED(dk_options_set_progress)(options, callback, NULL) == DK_OK,
            "setting the callback");
    dk_status status = LOADED(dk_map_bags)(context, bags, NULL, options, &report);
    LOADED(dk_report_free)(report), LOADED(dk_options_free)(options);
    LOADED(dk_bags_free)(bags), LOADED(dk_context_free)(context);
    return status;
}

static void *load_and_cancel(void *unused) {
    require((library = dlopen(path, RTLD_NOW)), "dlopen");
    require(map(sized(BAGS, 500), cancel_the_factorisation) == DK_ERROR_CANCELLED, "cancelling the eigendecomposition");
    return unused;
}

static void exit_at_once(void) { load_and_cancel(NULL); }

static void map_again(void) { require(map(sized(600, 50), NULL) == DK_OK, "a later call"); }

#ifndef _WIN32
static bool survives(void (*host)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        start_watchdog();
        host();
        exit(EXIT_SUCCESS);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
}

static void fork_at_once(void) {
    load_and_cancel(NULL);
    require(survives(map_again), "a forked child");
}
#endif

/* glibc keeps a library while a thread that used it lives, so the work is done on one that then ends. */
static void unload_at_once(void) {
    pthread_t user;
    require(pthread_create(&user, NULL, load_and_cancel, NULL) == 0 && pthread_join(user, NULL) == 0, "a thread");
    require(dlclose(library) == 0, "dlclose");
    usleep(200000);
    require((library = dlopen(path, RTLD_NOW | RTLD_NOLOAD)), "the code stays mapped");
    map_again();
}

int main(int argc, char **argv) {
    snprintf(path, sizeof path, "%s/" LIBRARY_FILE, argc > 1 ? argv[1] : ".");
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
#ifdef _WIN32
    start_watchdog();
    unload_at_once();
    exit_at_once();
#else
    CHECK(survives(exit_at_once));
    /* A child has to abandon what the running threads held, which memcheck counts as leaks. */
    if (!under_valgrind()) {
        CHECK(survives(fork_at_once));
    }
    CHECK(survives(unload_at_once));
#endif
    return finish("unloading");
}
