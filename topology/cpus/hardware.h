/* hardware: loads a node's topology from hwloc, and notes which of its CPUs this process has. */
#pragma once

#include "base/error.h"

#include <hwloc.h>

struct topology {
    hwloc_topology_t hwloc;
    hwloc_bitmap_t allowed; /* the inherited CPU mask, or all CPUs of another machine's topology */
};

struct topology *hardware_load(struct error *err);
void hardware_destroy(struct topology *topology);
int hardware_write_xml(const struct topology *topology, const char *path, struct error *err);
