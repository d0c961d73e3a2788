/* What tests may set and read of the emulated machine, which the emulator exports as `emulated_machine`. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stddef.h>

typedef struct {
    int driver_version, devices, capability_major, multiprocessors;
    size_t memory;
    /* Launches fail once this has counted down to 0. */
    long launches_until_fault;

    /* Launches are only counted, and downloads bring made-up numbers between 0 and 1. */
    int only_counts;

    /* The rest is what the library has done. These three are in bytes. */
    size_t allocated, uploaded, downloaded;
    /* Calls of the driver, and those among them that only change the current context. */
    long calls, context_calls;
    /* An allocation is of device or pinned memory, or a graph. A launch may be within a graph. */
    long allocations, launches, downloads, waits;
    /* Pairs of points in launches of a Gram's kernels, and those of them on the tensor cores. */
    double pairs, tensor_pairs;
    /* Contexts, modules, streams, events, graphs and pinned buffers that are not yet released. */
    int handles;
} Machine;

#endif
