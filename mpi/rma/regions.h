/* regions: the memory that is attached to a dynamic window. We keep our own, and a copy for each
 * target that we reach through the kernel. */
#pragma once

#include "mpi/rma/access.h"

/* Whether every byte of the area, which is not empty, is attached. A later part of a large access
 * is checked only for its own bytes, or the time would be quadratic. */
bool regions_hold(struct win *win, struct target *target, const struct rma_access *access);

void regions_destroy(struct regions *regions);
