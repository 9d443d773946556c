/* shares: the CPUs that each rank of a node gets. */
#pragma once

#include "topology/domains.h"
#include "topology/topology.h"

struct share {
    hwloc_bitmap_t cpus; /* NULL: unbound */
    bool exclusive;      /* meant for this rank alone, unlike a socket that ranks roam in */
};

/* SHARES has a zeroed entry for each rank. The caller frees their CPUs, after a failure too. */
int shares_choose(const struct topology *topology, const struct binding_request *request,
                  struct share *shares, struct error *err);

/* Appends a sentence to WARNING, and returns true, if ranks will compete for a CPU. */
bool shares_overlap(const struct topology *topology, const struct binding_request *request,
                    const struct share *shares, struct buffer *warning);
