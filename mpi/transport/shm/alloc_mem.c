#include "mpi/transport/shm/alloc_mem.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/errors.h"
#include "mpi/object/info.h"
#include "mpi/transport/shm/own_memory.h"
#include "mpi/transport/shm/shm_segment.h"
#include "mpi/wireup/memory_share.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    SHARED_MIN = 128 << 10, /* from about this size on, malloc too makes a mapping for each block */
    SHARED_COUNT_MAX = 16384, /* a quarter of the mappings that Linux allows a process */
    SMALLEST_PAGE = 4096,
    SPARE_BITS = 27,
    SPARE_MAX = 1 << SPARE_BITS,
    SPARE_PART = 32, /* a rank keeps at most one part in this many of its share of the memory */
    CLASS_BITS = 2,  /* four classes of sizes for each power of two */
    CLASS_COUNT = (SPARE_BITS + 2) << CLASS_BITS,
};

struct shared_block {
    struct own_memory memory;
    int size_class;
    struct list_link in_class; /* these two while it is spare */
    struct list_link in_all;
};

/* All under objects_lock. Freed blocks stay mapped as spares, since the first touch of a page costs
 * a hundred times what filling it does. */
static struct table blocks_by_base;
static struct {
    struct list by_class[CLASS_COUNT]; /* both have the oldest first */
    struct list all;
    size_t size;
    size_t limit;
} spares;

/* 0 without the hint. */
static int hinted_alignment(struct info *info, size_t *alignment)
{
    char *text = info_get(info, "mpi_minimum_memory_alignment");
    uint32_t wanted = 0;
    int code = MPI_SUCCESS;
    if (text && (!text_to_number(text, UINT32_MAX, &wanted) || (wanted & (wanted - 1))))
        code = fail(MPI_ERR_INFO_VALUE,
                    "mpi_minimum_memory_alignment in info is %s, which is not a power of 2", text);
    free(text);
    *alignment = wanted;
    return code;
}

int allocation_alignment(struct info *info, size_t *alignment)
{
    int code = hinted_alignment(info, alignment);
    *alignment = MAX(*alignment, CACHE_LINE);
    return code;
}

bool allocation_fits_machine(size_t size)
{
    struct sysinfo machine;
    return sysinfo(&machine) < 0 ||
           size <= ((size_t)machine.totalram + machine.totalswap) * machine.mem_unit;
}

/* Rounds *SIZE up to its class, which costs only addresses. One that is too large to be kept stays
 * as it is, in class 0. */
static int round_to_class(size_t *size)
{
    if (*size > SPARE_MAX)
        return 0;
    int step_bits = 63 - __builtin_clzl(*size - 1) - CLASS_BITS;
    size_t steps = ((*size - 1) >> step_bits) + 1;
    *size = steps << step_bits;
    return (step_bits << CLASS_BITS) + (int)steps;
}

static void remove_spare(struct shared_block *block)
{
    list_remove(&spares.by_class[block->size_class], &block->in_class);
    list_remove(&spares.all, &block->in_all);
    spares.size -= block->memory.size;
    block->memory.is_spare = false;
}

/* The newest of that class or of the next, or NULL. A forked child cannot use its parent's. */
static struct shared_block *take_spare(int size_class)
{
    for (int i = size_class; i <= size_class + 1; i++) {
        struct shared_block *block =
            LIST_ITEM(spares.by_class[i].last, struct shared_block, in_class);
        if (block && block->memory.offset) {
            remove_spare(block);
            return block;
        }
    }
    return NULL;
}

static size_t spare_limit(void)
{
    if (spares.limit == 0) {
        uint64_t share = memory_share();
        spares.limit = MIN(share / SPARE_PART, SPARE_MAX);
    }
    return spares.limit;
}

/* The caller unmaps what is in EXCESS once it has let go of the lock. */
static void add_excess(struct shared_block *block, struct list *excess)
{
    table_remove(&blocks_by_base, KEY_OF(block->memory.base));
    list_append(excess, &block->in_all);
}

/* The oldest spares make room for BLOCK, if it can be kept at all. */
static void add_spare(struct shared_block *block, struct list *excess)
{
    size_t limit = spare_limit();
    if (block->memory.size > limit || !block->memory.offset) {
        add_excess(block, excess);
        return;
    }
    LIST_EACH (oldest, &spares.all, struct shared_block, in_all) {
        if (spares.size + block->memory.size <= limit)
            break;
        remove_spare(oldest);
        add_excess(oldest, excess);
    }
    block->memory.is_spare = true;
    list_append(&spares.by_class[block->size_class], &block->in_class);
    list_append(&spares.all, &block->in_all);
    spares.size += block->memory.size;
}

/* The file never shrinks, so under a limit on its size it is kept for what has to be there. */
static bool file_has_room(size_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY &&
           allocation_fits_machine(size);
}

static void *map_block(size_t size, int size_class)
{
    struct error ignored;
    uint64_t offset = file_has_room(size) ? shm_segment_allocate(size, &ignored) : 0;
    char *base = offset ? shm_segment_map(offset, size, &ignored) : NULL;
    if (!base)
        return NULL;
    struct shared_block *block = memory_zeroed(1, sizeof *block);
    block->size_class = size_class;
    own_memory_add(&block->memory, base, size, offset);
    objects_lock();
    table_put(&blocks_by_base, KEY_OF(base), block);
    objects_unlock();
    return base;
}

static void unmap_block(struct shared_block *block)
{
    struct own_memory *memory = &block->memory;
    own_memory_remove(memory);
    munmap(memory->base, memory->size);
    if (memory->offset)
        shm_segment_free(memory->offset, memory->size);
    free(block);
}

/* NULL if the block had better come from the heap. */
static NOT_INLINED void *allocate_shared(size_t size, size_t alignment)
{
    if (alignment > (size_t)getpagesize() || !node || job.local_size == 1)
        return NULL;
    int size_class = round_to_class(&size);
    objects_lock();
    const struct shared_block *spare = take_spare(size_class);
    bool may_map = blocks_by_base.count < SHARED_COUNT_MAX;
    objects_unlock();
    if (spare)
        return spare->memory.base;
    return may_map ? map_block(size, size_class) : NULL;
}

/* Aligns only if it has to: glibc often cannot use a freed block again for an aligned request. */
static void *allocate_on_heap(size_t size, size_t alignment)
{
    if (alignment <= _Alignof(max_align_t))
        return malloc(MAX(size, 1));
    void *base;
    return posix_memalign(&base, alignment, size) == 0 ? base : NULL;
}

static void *allocate(size_t size, size_t alignment)
{
    void *base = size >= SHARED_MIN ? allocate_shared(size, alignment) : NULL;
    return base ? base : allocate_on_heap(size, alignment);
}

int mpi_alloc_mem(MPI_Aint size, struct info *info, void *baseptr)
{
    if (size < 0)
        return fail(MPI_ERR_SIZE, "size is %ld", (long)size);
    size_t alignment = 0;
    int code = info ? hinted_alignment(info, &alignment) : MPI_SUCCESS;
    if (code)
        return code;
    void *base = size <= PAYLOAD_MAX ? allocate(size, alignment) : NULL;
    if (!base)
        return fail(MPI_ERR_NO_MEM, "size is %ld, which is more than can be allocated", (long)size);
    *(void **)baseptr = base;
    return MPI_SUCCESS;
}

/* Returns whether BASE was such a block. */
static bool free_shared(void *base)
{
    struct list excess = {0};
    objects_lock();
    struct shared_block *block = table_get(&blocks_by_base, KEY_OF(base));
    if (block && !block->memory.is_spare)
        add_spare(block, &excess);
    objects_unlock();
    LIST_EACH (gone, &excess, struct shared_block, in_all)
        unmap_block(gone);
    return block != NULL;
}

int mpi_free_mem(void *base)
{
    if ((uintptr_t)base % SMALLEST_PAGE != 0 || !free_shared(base))
        free(base);
    return MPI_SUCCESS;
}
