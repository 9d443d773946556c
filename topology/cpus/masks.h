/* masks: a rank's CPUs and -membind in the form that the kernel takes. */
#pragma once

#include "base/affinity.h"
#include "topology/cpus/domains.h"
#include "topology/policy/rules.h"

/* Fails if MEMORY names a NUMA node that there is not. */
int masks_check_memory(const struct topology *topology, const struct memory_rule *memory,
                       struct error *err);

/* CPUS is NULL for an unbound rank. */
struct affinity masks_create(const struct topology *topology, const struct memory_rule *memory,
                             hwloc_const_bitmap_t cpus);
void masks_free(struct affinity *affinity);
