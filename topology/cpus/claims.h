/* claims: how the jobs on a node tell each other which CPUs their ranks have to themselves.
 *
 * A claim on CPU n is a read lock on byte n of the directory /dev/shm. That makes no file, ends
 * when its holder dies, and blocks nobody, since a directory can have no write lock. A
 * second lock, in a range that follows from the user's id, says whose claim it is. */
#pragma once

#include "topology/cpus/shares.h"

struct claims;

/* Adds to TAKEN those of CPUS that others have claimed. Other jobs then wait, briefly, for
 * claims_finish. Returns NULL if there can be no claims here. */
struct claims *claims_begin(hwloc_const_bitmap_t cpus, hwloc_bitmap_t taken);

/* Appends to WARNING if our own user has already claimed some of the exclusive SHARES. */
void claims_name_rivals(const struct claims *claims, const struct share *shares, uint32_t count,
                        struct buffer *warning);

/* Claims the exclusive SHARES, and returns CLAIMS. If there are none, destroys it and returns NULL.
 */
struct claims *claims_finish(struct claims *claims, const struct share *shares, uint32_t count);
void claims_destroy(struct claims *claims);
