/* ipc_cache: our mappings of other processes' device memory, which take long to open. Each is found
 * by its owner and its id. An address would not do, since the owner may free memory and get the
 * same address again. GPU_IPC_CACHE_SIZE bounds how many stay open, as each keeps freed memory in
 * use. */
#pragma once

#include "mpi/device/device.h"

/* An allocation, as its owner describes it to a peer. */
struct ipc_allocation {
    struct device_handle handle;
    uint64_t id;
    uint64_t start;
    uint64_t size;
};

struct ipc_entry;

/* False if MEMORY cannot be shared. */
bool ipc_describe(const struct device_memory *memory, struct ipc_allocation *allocation);

/* Maps an allocation of PEER's for QUEUE, and keeps it open until ipc_cache_release. NULL if the
 * driver refuses. */
struct ipc_entry *ipc_cache_open(int peer, const struct ipc_allocation *allocation,
                                 struct device_queue *queue);

/* Our address for the owner's ADDRESS. */
char *ipc_entry_translate(const struct ipc_entry *entry, uint64_t address);

/* No copy may be using it. Accepts NULL. */
void ipc_cache_release(struct ipc_entry *entry);

/* Closes all that are not in use. */
void ipc_cache_clear(void);
