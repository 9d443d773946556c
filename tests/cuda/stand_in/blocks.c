#include "tests/cuda/stand_in/blocks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALIGNMENT = 512,
    POISON = 0xdb,
};

#define DEVICE_RANGE ((size_t)1 << 34)

struct list blocks;

static struct block marked = {
    .kind = BLOCK_MARKED,
    .address = DEVICE_MARK,
    .size = DEVICE_MARK,
    .id = 1,
    .context = &contexts[0],
};
static uint64_t last_id = 1;
static CUdeviceptr device_start;

struct block *block_create(enum block_kind kind, CUdeviceptr address, size_t size)
{
    struct block *block = driver_allocate(sizeof *block);
    block->kind = kind;
    block->address = address;
    block->size = size;
    block->id = ++last_id;
    block->context = context_current();
    list_append(&blocks, &block->link);
    return block;
}

static struct block *find_overlap(CUdeviceptr address, size_t size)
{
    LIST_EACH (block, &blocks, struct block, link)
        if (address < block->address + block->size && block->address < address + size)
            return block;
    return NULL;
}

struct block *block_create_on_device(enum block_kind kind, size_t size)
{
    if (!device_start) {
        void *range = mmap(NULL, DEVICE_RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (range == MAP_FAILED)
            driver_fail("cannot reserve the device's addresses");
        device_start = (CUdeviceptr)range;
    }
    CUdeviceptr address = device_start;
    for (const struct block *other; (other = find_overlap(address, size));)
        address = (other->address + other->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > device_start + DEVICE_RANGE - address)
        return NULL;
    return block_create(kind, address, size);
}

void block_check_unused(const struct block *block)
{
    if (block->copies > 0)
        driver_fail("a stream has yet to use the block");
    if (block->kind == BLOCK_DEVICE && block->storage->importers_copies > 0)
        driver_fail("another process has yet to finish a copy of the block");
}

/* Gives the pages back, but for the first, which tells whoever has the handle that it is stale. */
static void discard(struct storage *storage, size_t size)
{
    size_t page = storage_length(0);
    storage->is_freed = true;
    if (storage->importers > 0)
        memset(storage->bytes, POISON, size);
    else
        madvise((char *)storage + page, storage_length(size) - page, MADV_REMOVE);
}

void block_destroy(struct block *block)
{
    if (block->kind == BLOCK_DEVICE)
        discard(block->storage, block->size);
    if (block->kind == BLOCK_IMPORTED)
        block->storage->importers--;
    if (block->storage)
        munmap(block->storage, storage_length(block->size));
    else if (block->kind != BLOCK_REGISTERED)
        munmap(pointer_to(block->address), block->size);
    list_remove(&blocks, &block->link);
    free(block);
}

struct block *block_find(CUdeviceptr address)
{
    return address - marked.address < marked.size ? &marked : find_overlap(address, 1);
}

struct block *block_holding(CUdeviceptr address)
{
    struct block *block = block_find(address);
    if (!block && device_start && address - device_start < DEVICE_RANGE)
        driver_fail("the device address %#llx is neither allocated nor open", address);
    return block;
}

void *block_bytes(const struct block *block, CUdeviceptr address)
{
    if (!block || !block->storage)
        return pointer_to(address & ~DEVICE_MARK);
    if (block->storage->is_freed)
        driver_fail("the block of process %d has been freed, and its mapping is stale",
                    block->origin.owner);
    return block->storage->bytes + (address - block->address);
}

void *stand_in_map_for_nic(const void *address, size_t size)
{
    pthread_mutex_lock(&driver_lock);
    CUdeviceptr start = (CUdeviceptr)address;
    const struct block *block = block_holding(start);
    bool is_own = block && (block->kind == BLOCK_DEVICE || block->kind == BLOCK_MARKED);
    if (!is_own || size > block->size - (start - block->address))
        driver_fail("a NIC cannot reach %zu bytes at %p", size, address);
    void *bytes = block_bytes(block, start);
    pthread_mutex_unlock(&driver_lock);
    return bytes;
}

bool block_is_on_device(const struct block *block)
{
    return block && block->kind != BLOCK_PINNED && block->kind != BLOCK_REGISTERED;
}

size_t storage_length(size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    return (sizeof(struct storage) + size + page - 1) / page * page;
}

struct storage *storage_map(int descriptor, const struct origin *origin)
{
    void *storage = mmap(NULL, storage_length(origin->size), PROT_READ | PROT_WRITE, MAP_SHARED,
                         descriptor, origin->offset);
    if (storage == MAP_FAILED)
        driver_fail("cannot map %zu bytes: %m", origin->size);
    return storage;
}

void blocks_reset(const struct context *context)
{
    LIST_EACH (block, &blocks, struct block, link)
        if (block->context == context)
            block_destroy(block);
}

void blocks_check_at_exit(void)
{
    static const char *const leaks[] = {
        [BLOCK_DEVICE] = "device memory was not freed",
        [BLOCK_IMPORTED] = "an IPC handle is still open",
        [BLOCK_MANAGED] = "managed memory was not freed",
        [BLOCK_PINNED] = "pinned memory was not freed",
        [BLOCK_REGISTERED] = "host memory is still registered",
    };
    LIST_EACH (block, &blocks, struct block, link)
        driver_fail("%s (%zu bytes)", leaks[block->kind], block->size);
    block_check_unused(&marked);
}
