/* regions: the memory that is attached to a dynamic window. We keep our own list, and a copy of
 * the list of each target that we reach through the kernel. Each is under its target's accumulate
 * lock. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/rma/window.h"

/* Whether every byte of AREA, which is not empty, is attached. */
bool regions_hold(struct target *target, const struct payload *area);

void regions_destroy(struct regions *regions);
