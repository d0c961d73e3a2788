/* What tests may set and read of the emulated machine, which the emulator exports as `emulated_machine`. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stddef.h>

typedef struct {
    int driver_version, devices, capability_major, multiprocessors;
    size_t memory;
    /* Launches fail once this has counted down to 0. */
    long launches_until_fault;

    size_t allocated, downloaded;
    long launches;
    /* Contexts, modules, streams and pools that are not yet released. */
    int handles;
} Machine;

#endif
