#include "mpi/transport/shm/overflow.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

#define FIRST_SEGMENT_SIZE ((size_t)16 << 20)

static atomic_bool is_held[OVERFLOW_SEGMENTS];

static size_t size_of(int segment)
{
    return FIRST_SEGMENT_SIZE << segment;
}

static uint64_t start_of(int segment)
{
    return (uint64_t)(segment + 1) << OVERFLOW_SHIFT;
}

static int segment_of(uint64_t offset)
{
    return (int)(offset >> OVERFLOW_SHIFT) - 1;
}

/* Linux maps only whole segments, but lets us unmap any part. */
static char *attach(int id, int segment, size_t start, size_t size)
{
    char *whole = shmat(id, NULL, 0);
    if (whole == MAP_FAILED)
        return NULL;
    size_t end = roundup(start + size, (size_t)getpagesize());
    if (start > 0)
        munmap(whole, start);
    if (end < size_of(segment))
        munmap(whole + end, size_of(segment) - end);
    return whole + start;
}

/* A segment is marked for removal at once, so that no way of ending the job leaves it behind. A
 * page of it therefore stays mapped in every rank that has used it. */
static int create(struct overflow *overflow, int segment)
{
    int id = shmget(IPC_PRIVATE, size_of(segment), 0600 | SHM_NORESERVE);
    if (id < 0)
        return -1;
    char *page = attach(id, segment, 0, 1);
    shmctl(id, IPC_RMID, NULL);
    if (!page)
        return -1;
    if (atomic_compare_exchange_strong(&overflow->ids[segment], &(int){0}, id + 1))
        is_held[segment] = true;
    else
        munmap(page, 1);
    return 0;
}

uint64_t overflow_allocate(struct overflow *overflow, size_t size, struct error *err)
{
    uint64_t unused = atomic_load(&overflow->unused);
    uint64_t offset;
    do {
        offset = MAX(unused, start_of(0));
        int segment = segment_of(offset);
        while (segment < OVERFLOW_SEGMENTS && size > start_of(segment) + size_of(segment) - offset)
            offset = start_of(++segment);
        if (segment == OVERFLOW_SEGMENTS) {
            error_set(err, "cannot get %zu bytes of shared memory", size);
            return 0;
        }
        if (!overflow->ids[segment] && create(overflow, segment) < 0) {
            error_from_errno(err, "shared memory has outgrown ulimit -f, and shmget has none");
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&overflow->unused, &unused, offset + size));
    return offset;
}

void *overflow_map(struct overflow *overflow, uint64_t offset, size_t size, struct error *err)
{
    int segment = segment_of(offset);
    int id = overflow->ids[segment] - 1;
    if (!atomic_exchange(&is_held[segment], true))
        attach(id, segment, 0, 1);
    char *memory = attach(id, segment, offset - start_of(segment), size);
    if (!memory)
        error_from_errno(err, "cannot map %zu bytes of shared memory beyond ulimit -f", size);
    return memory;
}

bool overflow_free(struct overflow *overflow, uint64_t offset, size_t size)
{
    struct error ignored;
    char *memory = overflow_map(overflow, offset, size, &ignored);
    if (!memory)
        return false;
    bool is_zeroed = madvise(memory, size, MADV_REMOVE) == 0;
    munmap(memory, size);
    return is_zeroed;
}
