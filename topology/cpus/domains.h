/* domains: a node's CPUs divided among the objects of one level, such as its cores. Working with
 * sets of CPUs, not with hwloc's tree, spares special cases for uneven nodes and CPU masks. */
#pragma once

#include "topology/cpus/hardware.h"
#include "topology/policy/level.h"
#include "topology/policy/ranges.h"

/* Sets that are not empty and share no CPU. */
struct domains {
    hwloc_bitmap_t *sets;
    size_t count;
};

/* The objects of LEVEL in hwloc's logical order, each cut down to WITHIN. There may be none. */
struct domains domains_find(const struct topology *topology, enum level level,
                            hwloc_const_bitmap_t within);

/* Those within the CPU mask. It is an error if there are none. */
int domains_require(struct domains *domains, const struct topology *topology, enum level level,
                    struct error *err);

/* Each CPU of the mask, in the kernel's order. */
struct domains domains_of_cpus(const struct topology *topology);

/* Of the objects within the CPU mask. */
size_t domains_count(const struct topology *topology, enum level level);
void domains_free(struct domains *domains);

/* Appends "2 sockets, 8 cores, ..." and the CPUs that there are to bind to. */
void domains_describe(const struct topology *topology, struct buffer *out);

/* Adds that description to ERR, and returns -1. */
int domains_advise(const struct topology *topology, struct error *err);

hwloc_bitmap_t bitmap_create(void);
hwloc_bitmap_t bitmap_copy(hwloc_const_bitmap_t bitmap);
hwloc_bitmap_t bitmap_from_ranges(const struct ranges *ranges);

/* Such as "0-3,8". The caller frees it. */
char *bitmap_text(hwloc_const_bitmap_t bitmap);
