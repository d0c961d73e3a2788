/* What the C suites need of the operating system. Include it first: it asks for the POSIX functions. */
#ifndef SYSTEM_H
#define SYSTEM_H

#define _DEFAULT_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A hang ends the suite after this long, instead of the whole run. */
enum { WATCHDOG_SECONDS = 600 };

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOGDI
/* The suites have their own uses for these names. */
#define POINTS WINDOWS_POINTS
#define SIZE WINDOWS_SIZE
#include <windows.h>

#include <psapi.h>

#undef POINTS
#undef SIZE
#undef near
#undef far

static inline void CALLBACK give_up(void *unused, BOOLEAN timed_out) {
    (void)unused, (void)timed_out;
    TerminateProcess(GetCurrentProcess(), EXIT_FAILURE);
}

static inline void start_watchdog(void) {
    HANDLE timer;
    CreateTimerQueueTimer(&timer, NULL, give_up, NULL, 1000 * WATCHDOG_SECONDS, 0, 0);
}

static inline double peak_megabytes(void) {
    PROCESS_MEMORY_COUNTERS usage;
    return GetProcessMemoryInfo(GetCurrentProcess(), &usage, sizeof usage) ? (double)usage.PeakWorkingSetSize / 1e6 : 1e9;
}

static inline bool limit_memory(size_t bytes) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limit = {.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY,
                                                  .ProcessMemoryLimit = bytes};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    return SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limit, sizeof limit) &&
           AssignProcessToJobObject(job, GetCurrentProcess());
}

static inline void *reserve_addresses(size_t bytes) { return VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS); }

static inline void release_addresses(void *start, size_t bytes) {
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}

/* The library's paths are UTF-8, and those of C's own functions are not. */
static inline const wchar_t *wide_path(const char *path) {
    static wchar_t wide[MAX_PATH];
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, MAX_PATH);
    return wide;
}

static inline FILE *create_file(const char *path) { return _wfopen(wide_path(path), L"wb"); }
static inline bool remove_file(const char *path) { return _wunlink(wide_path(path)) == 0; }
static inline bool make_folder(char *pattern) { return _mktemp(pattern) && mkdir(pattern) == 0; }
#else
#include <sys/mman.h>
#include <sys/resource.h>

static inline void start_watchdog(void) { alarm(WATCHDOG_SECONDS); }

static inline double peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return (double)usage.ru_maxrss / 1e6;
#else
    return (double)usage.ru_maxrss * 1024 / 1e6;
#endif
}

static inline bool limit_memory(size_t bytes) { return setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0; }

static inline void *reserve_addresses(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static inline void release_addresses(void *start, size_t bytes) { munmap(start, bytes); }
static inline FILE *create_file(const char *path) { return fopen(path, "wb"); }
static inline bool remove_file(const char *path) { return unlink(path) == 0; }
static inline bool make_folder(char *pattern) { return mkdtemp(pattern); }
#endif

#endif
