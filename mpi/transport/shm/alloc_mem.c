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
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* From about this size on, malloc too makes a mapping for each block. */
enum {
    SHARED_MIN = 128 << 10
};

/* Of struct own_memory. Under objects_lock. */
static struct table blocks_by_base;

int allocation_alignment(struct info *info, size_t *alignment)
{
    char *text = info_get(info, "mpi_minimum_memory_alignment");
    uint32_t wanted = 0;
    int code = MPI_SUCCESS;
    if (text && (!text_to_number(text, UINT32_MAX, &wanted) || (wanted & (wanted - 1))))
        code = fail(MPI_ERR_INFO_VALUE,
                    "mpi_minimum_memory_alignment in info is %s, which is not a power of 2", text);
    free(text);
    *alignment = wanted > CACHE_LINE ? wanted : CACHE_LINE;
    return code;
}

bool allocation_fits_machine(size_t size)
{
    struct sysinfo machine;
    return sysinfo(&machine) < 0 ||
           size / machine.mem_unit <= (size_t)machine.totalram + machine.totalswap;
}

/* The file never shrinks, so under a limit on its size it is kept for what has to be there. */
static bool is_worth_sharing(size_t size, size_t alignment)
{
    struct rlimit limit;
    return size >= SHARED_MIN && alignment <= (size_t)getpagesize() && node && job.local_size > 1 &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY &&
           allocation_fits_machine(size);
}

static void *allocate_shared(size_t size)
{
    struct error ignored;
    uint64_t offset = shm_segment_allocate(size, &ignored);
    char *base = offset ? shm_segment_map(offset, size, &ignored) : NULL;
    if (!base)
        return NULL;
    struct own_memory *block = memory_zeroed(1, sizeof *block);
    own_memory_add(block, base, size, offset);
    objects_lock();
    table_put(&blocks_by_base, KEY_OF(base), block);
    objects_unlock();
    return base;
}

int mpi_alloc_mem(MPI_Aint size, struct info *info, void *baseptr)
{
    if (size < 0)
        return fail(MPI_ERR_SIZE, "size is %ld", (long)size);
    size_t alignment;
    int code = allocation_alignment(info, &alignment);
    if (code)
        return code;
    void *base = is_worth_sharing(size, alignment) ? allocate_shared(size) : NULL;
    if (!base && (size > PAYLOAD_MAX || posix_memalign(&base, alignment, size) != 0))
        return fail(MPI_ERR_NO_MEM, "size is %ld, which is more than can be allocated", (long)size);
    *(void **)baseptr = base;
    return MPI_SUCCESS;
}

int mpi_free_mem(void *base)
{
    objects_lock();
    struct own_memory *block = table_remove(&blocks_by_base, KEY_OF(base));
    objects_unlock();
    if (!block) {
        free(base);
        return MPI_SUCCESS;
    }
    own_memory_remove(block);
    munmap(block->base, block->size);
    if (block->offset)
        shm_segment_free(block->offset, block->size);
    free(block);
    return MPI_SUCCESS;
}
