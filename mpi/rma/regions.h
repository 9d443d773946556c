/* regions: the memory that is attached to a dynamic window. We keep our own, and a copy for each
 * target that we reach through the kernel. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/rma/window.h"

/* Whether every byte of AREA, which is not empty, is attached. */
bool regions_hold(struct win *win, struct target *target, const struct payload *area);

void regions_destroy(struct regions *regions);
