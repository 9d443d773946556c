/* runtime: brings up what MPI_Init and every session share: the launcher, the node's memory, the
 * listener and the default VCI. These stay until the process exits, so MPI can begin again. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Any thread may call these, in pairs. */
int runtime_open(struct error *err);

/* FOR_GOOD: this is MPI_Finalize. */
void runtime_close(bool for_good);
