/* dispatch: mpiexec as the root of the tree. It starts jobs on nodes, and acts on what the
 * proxies send up. */
#pragma once

#include "mpiexec/run.h"

/* Starts the one job in the run's roster. */
int dispatch_open(struct run *run, struct error *err);
void dispatch_close(struct run *run);
