/* gpu_driver: what the kernel's drivers tell of a GPU, for an hwloc without vendor libraries. */
#pragma once

#include "topology/gpus/gpus.h"

/* Fills in the UUID if it can. Returns whether this process may open the GPU's device file.
 * It opens none, since that can take seconds. */
bool gpu_driver_ask(struct gpu *gpu, enum gpu_vendor vendor);
