/* stand_in: what the stand-in for libcuda.so.1 offers beyond the driver's API. See README.md. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A host address with this bit set is device memory that IPC cannot share. No process can have such
 * an address, so a load or a store faults. The bit lies below the byte that AArch64 ignores. */
#define DEVICE_MARK ((uintptr_t)1 << 54)

/* What this process has done so far. Managed memory counts as the device's. */
struct stand_in_counts {
    uint64_t ipc_opens;
    uint64_t ipc_most_open;
    uint64_t bytes_to_device;
    uint64_t bytes_to_host;
    uint64_t bytes_on_device;
    uint64_t bytes_by_ipc; /* to or from another process's block, and not among the above */
};

__attribute__((visibility("default"))) void stand_in_get_counts(struct stand_in_counts *result);

/* Where a NIC would reach SIZE bytes of device memory. Fails the process for any other memory. */
__attribute__((visibility("default"))) void *stand_in_map_for_nic(const void *address, size_t size);
