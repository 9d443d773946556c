/* parts: cuts a node into one part for each rank, each of CPUs that lie together. Parts keep within
 * a NUMA node, or else a socket, where their sizes allow that. */
#pragma once

#include "topology/cpus/shares.h"
#include "topology/policy/rules.h"

/* For a bind rule of the kind BIND_PARTS. With more ranks than parts, they start over. */
int parts_divide(const struct topology *topology, const struct bind_rule *bind,
                 struct share *shares, uint32_t count, struct error *err);

/* Where ranks have the same CPUs, gives each an equal part of them. */
int parts_split_shared(const struct topology *topology, struct share *shares, uint32_t count,
                       struct error *err);
