/* IPC handles. An importer maps the owner's file through /proc. */
#include "tests/cuda/stand_in/blocks.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGE = 2 << 20
};

_Static_assert(sizeof(struct origin) <= sizeof(CUipcMemHandle), "a handle holds an origin");

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_holding(address);
    if (!block || block->kind != BLOCK_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    *handle = (CUipcMemHandle){0};
    memcpy(handle, &block->origin, sizeof block->origin);
    return CUDA_SUCCESS;
}

/* The current context's mapping of any block that lay where ORIGIN's lies in its owner. */
static struct block *find_overlapping_import(const struct origin *origin)
{
    LIST_EACH (block, &blocks, struct block, link) {
        const struct origin *other = &block->origin;
        if (block->kind != BLOCK_IMPORTED || block->context != context_current())
            continue;
        if (other->owner == origin->owner && other->address < origin->address + origin->size &&
            origin->address < other->address + other->size)
            return block;
    }
    return NULL;
}

/* Small blocks share a page, which a real driver may map as a whole. */
static bool is_page_stale(const struct origin *origin)
{
    LIST_EACH (block, &blocks, struct block, link)
        if (block->kind == BLOCK_IMPORTED && block->storage->is_freed &&
            block->origin.owner == origin->owner &&
            block->origin.address / PAGE == origin->address / PAGE)
            return true;
    return false;
}

static void note_most_open(void)
{
    uint64_t count = 0;
    LIST_EACH (block, &blocks, struct block, link)
        count += block->kind == BLOCK_IMPORTED;
    if (count > counts.ipc_most_open)
        counts.ipc_most_open = count;
}

static struct block *import(const struct origin *origin)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", origin->owner, origin->descriptor);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        driver_fail("the handle is not of a running process: %s: %m", path);
    struct block *block = block_create_on_device(BLOCK_IMPORTED, origin->size);
    if (!block)
        driver_fail("the device's addresses are used up");
    block->origin = *origin;
    block->storage = storage_map(descriptor, origin);
    close(descriptor);

    block->storage->importers++;
    note_most_open();
    return block;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    struct origin origin;
    memcpy(&origin, &handle, sizeof origin);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    if (origin.owner == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (getenv("VOLLEY_TEST_CUDA_NO_IPC"))
        return CUDA_ERROR_MAP_FAILED;

    struct block *block = find_overlapping_import(&origin);
    if (block ? block->origin.offset != origin.offset : is_page_stale(&origin))
        return CUDA_ERROR_ALREADY_MAPPED;
    if (!block)
        block = import(&origin);
    if (block->storage->is_freed)
        driver_fail("the block of process %d has been freed, and its handle is stale",
                    origin.owner);
    block->opens++;
    counts.ipc_opens++;
    *address = block->address;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    struct block *block = block_find(address);
    if (!block || block->kind != BLOCK_IMPORTED || block->address != address)
        driver_fail("%#llx is not open, or was closed before", address);
    if (block->context != context_current())
        driver_fail("the handle was opened in another context");
    if (--block->opens > 0)
        return CUDA_SUCCESS;
    block_check_unused(block);
    block_destroy(block);
    return CUDA_SUCCESS;
}
