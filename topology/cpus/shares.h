/* shares: the CPUs that one bind rule gives each rank of a node. */
#pragma once

#include "base/buffer.h"
#include "topology/cpus/domains.h"
#include "topology/policy/binding.h"

struct share {
    hwloc_bitmap_t cpus; /* NULL: unbound */
    bool exclusive; /* meant for this rank alone, unlike a socket that several ranks float in */
};

/* SHARES has a zeroed entry for each rank. The caller clears them, after a failure too. */
int shares_choose(const struct topology *topology, const struct binding_request *request,
                  struct share *shares, struct error *err);
void shares_clear(struct share *shares, uint32_t count);

/* Adds to CPUS those of the exclusive SHARES. */
void shares_add_exclusive(hwloc_bitmap_t cpus, const struct share *shares, uint32_t count);

/* Appends a sentence to WARNING, and returns true, if ranks will compete for a CPU. */
bool shares_overlap(const struct topology *topology, const struct binding_request *request,
                    const struct share *shares, struct buffer *warning);
