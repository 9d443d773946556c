/* pool_share: which part of a pool a job asks for, and its placement on the part that it gets.
 *
 * The job is first placed as always, as if it had the pool to itself. That shows how many ranks
 * each of its nodes has. Unless the user has named those nodes, any others may take their place. */
#pragma once

#include "mpiexec/placement/placement.h"

/* Makes the pool that we are in the allocation of PLACEMENT. A slot there is room for one of SPEC's
 * ranks. */
int pool_share_open(struct placement *placement, const struct job_spec *spec, struct error *err);

/* Waits for room, and moves SPEC and any later spawns there. Does nothing outside a pool, or a
 * second time. If SPEC is not placed, since its nodes must first count their slots, it gets the
 * whole of each. */
int pool_share_acquire(struct placement *placement, struct job_spec *spec,
                       const struct job_config *config, struct error *err);
