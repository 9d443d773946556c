/* preload: adds one of our own libraries to a rank's LD_PRELOAD. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "process/scratch.h"

/* NAME goes after those that are listed. RELATIVE leads from the proxy's directory to NAME's, and
 * must be the same for all calls with one SCRATCH. */
int preload_add(struct environment *env, const char *relative, const char *name,
                struct scratch *scratch, struct error *err);
