/* blocks: the ranges of addresses that the driver knows. */
#pragma once

#include "tests/cuda/stand_in/driver.h"

#include <stdatomic.h>
#include <sys/types.h>

enum block_kind {
    BLOCK_DEVICE,
    BLOCK_IMPORTED, /* another process's, opened by IPC */
    BLOCK_MARKED,   /* every address that has DEVICE_MARK */
    BLOCK_MANAGED,
    BLOCK_PINNED,
    BLOCK_REGISTERED,
};

/* The bytes of a device block, as its owner and the importers map them from the owner's file. */
struct storage {
    atomic_bool is_freed;
    atomic_int importers;
    atomic_int importers_copies; /* enqueued, and not yet run */
    _Alignas(64) char bytes[];
};

/* What an IPC handle holds. An owner never uses an offset twice. */
struct origin {
    pid_t owner;
    int descriptor;
    off_t offset;
    CUdeviceptr address;
    size_t size;
};

struct block {
    struct list_link link;
    enum block_kind kind;
    CUdeviceptr address;
    size_t size;
    uint64_t id;
    struct context *context;
    struct storage *storage; /* only of device and imported blocks, like the origin */
    struct origin origin;
    int opens;
    int copies; /* enqueued, and not yet run */
};

extern struct list blocks;

/* Both are in the current context. The second takes the lowest device address that is free, which
 * the host cannot touch, and returns NULL if there is none. */
struct block *block_create(enum block_kind kind, CUdeviceptr address, size_t size);
struct block *block_create_on_device(enum block_kind kind, size_t size);

/* Fails the process if a copy still needs the block. */
void block_check_unused(const struct block *block);
void block_destroy(struct block *block);

/* NULL for pageable memory. Fails the process for a device address that no block has. */
struct block *block_holding(CUdeviceptr address);

/* The same, but NULL for any address outside the blocks. */
struct block *block_find(CUdeviceptr address);

/* Where the stand-in can reach ADDRESS of BLOCK, which may be NULL. */
void *block_bytes(const struct block *block, CUdeviceptr address);

bool block_is_on_device(const struct block *block);

/* Maps the storage that ORIGIN names from DESCRIPTOR. */
struct storage *storage_map(int descriptor, const struct origin *origin);
size_t storage_length(size_t size);
