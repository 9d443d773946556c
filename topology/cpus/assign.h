/* assign: the CPUs of all of a job's ranks on a node. It applies each program's bind rule to the
 * CPUs that are left for it, and drops a default rule where it does not fit. */
#pragma once

#include "topology/cpus/shares.h"

/* TAKEN are the CPUs that other jobs are bound to. SHARES is as for shares_choose. */
int assign_shares(const struct topology *topology, const struct binding_request *request,
                  hwloc_const_bitmap_t taken, struct share *shares, struct buffer *warning,
                  struct error *err);
