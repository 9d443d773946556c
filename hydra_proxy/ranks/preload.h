/* preload: has the dynamic loader put one of our own modules into a rank's processes. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "process/scratch.h"

/* NAME goes after those that VARIABLE lists, which is LD_PRELOAD or LD_AUDIT. RELATIVE leads from
 * the proxy's directory to NAME's, and must be the same for all calls with one SCRATCH. */
int preload_add(struct environment *env, const char *variable, const char *relative,
                const char *name, struct scratch *scratch, struct error *err);
