/* start_mpiexec: gives a process that was started by itself an mpiexec, once it needs one. That is
 * the one installed with this library, as a child of ours. */
#pragma once

#include "base/error.h"

/* Leaves launcher_pmi open. */
int singleton_start_launcher(struct error *err);

/* Closes the connection and waits for its exit, if there is one. */
void singleton_stop_launcher(void);
