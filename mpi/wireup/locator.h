/* locator: the module that asks hwloc where this process runs. hardware.c is its only user. */
#pragma once

#include "mpi/wireup/launcher.h"

struct locator {
    /* Returns an hwloc topology that lasts, or NULL. It probes only if nothing is on offer. */
    void *(*load)(const struct topology_offer *offer, struct error *err);

    /* Finds the object of hwloc's TYPE that we are bound within, as hardware_locate does. */
    int (*locate)(void *topology, const char *type, int *object, struct error *err);
};
