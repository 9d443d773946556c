/* stand_in: what the stand-in for libcuda.so.1 offers beyond the driver's API. See README.md. */
#pragma once

#include <stdint.h>

/* A host address with this bit set is device memory that IPC cannot share. No process can have such
 * an address, so a load or a store faults. The bit lies below the byte that AArch64 ignores. */
#define DEVICE_MARK ((uintptr_t)1 << 54)
