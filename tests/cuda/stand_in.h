/* stand_in: what the stand-in for libcuda.so.1 offers beyond the driver's API. See README.md. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A host address with this bit set is device memory that IPC cannot share. No process can have such
 * an address, so a load or a store faults. The bit lies below the byte that AArch64 ignores. */
#define DEVICE_MARK ((uintptr_t)1 << 54)

/* Where a NIC would reach SIZE bytes of device memory. Fails the process for any other memory. */
__attribute__((visibility("default"))) void *stand_in_map_for_nic(const void *address, size_t size);
