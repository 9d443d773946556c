#include "mpi/coll/node/shm_mapping.h"

#include "mpi/util/threads.h"

#include <string.h>
#include <sys/mman.h>

enum {
    /* Linux allows a process some 65,000 mappings. */
    MAPPED_MAX = 1024,
    RETIRED_MAX = 4,
};

static atomic_int mapped_count;

/* Under objects_lock. The oldest is first. */
static struct shm_mapping retired[RETIRED_MAX];
static int retired_count;

static struct shm_mapping take_retired(int index)
{
    struct shm_mapping mapping = retired[index];
    retired_count--;
    memmove(retired + index, retired + index + 1, (retired_count - index) * sizeof *retired);
    return mapping;
}

static struct shm_mapping map(uint64_t offset, size_t size)
{
    struct error ignored;
    struct shm_mapping mapping = {.offset = offset, .size = size};
    if (mapped_count < MAPPED_MAX)
        mapping.head = shm_segment_map(offset, size, &ignored);
    if (mapping.head) {
        mapped_count++;
        mapping.head->holders++;
    }
    return mapping;
}

static struct shm_mapping allocate(size_t size, int member_count)
{
    struct error ignored;
    uint64_t offset = mapped_count < MAPPED_MAX ? shm_segment_allocate(size, &ignored) : 0;
    if (!offset)
        return (struct shm_mapping){0};
    struct shm_mapping mapping = map(offset, size);
    if (!mapping.head) {
        shm_segment_free(offset, size);
        return (struct shm_mapping){0};
    }
    mapping.head->users = member_count;
    return mapping;
}

/* Any process that has retired it may try this. */
static bool claim(const struct shm_mapping *mapping, int member_count)
{
    int none = 0;
    return atomic_compare_exchange_strong(&mapping->head->users, &none, member_count);
}

struct shm_mapping shm_mapping_choose(size_t size, int member_count)
{
    struct shm_mapping mapping = {0};
    objects_lock();
    for (int index = retired_count - 1; index >= 0 && !mapping.head; index--)
        if (retired[index].size == size && claim(&retired[index], member_count))
            mapping = take_retired(index);
    objects_unlock();
    return mapping.head ? mapping : allocate(size, member_count);
}

bool shm_mapping_is_costly(size_t size)
{
    objects_lock();
    bool is_costly = mapped_count - retired_count >= RETIRED_MAX;
    for (int index = 0; index < retired_count && is_costly; index++)
        is_costly = retired[index].size != size || retired[index].head->users > 0;
    objects_unlock();
    return is_costly;
}

struct shm_mapping shm_mapping_join(uint64_t offset, size_t size)
{
    struct shm_mapping mapping = {0};
    objects_lock();
    for (int index = 0; index < retired_count && !mapping.head; index++)
        if (retired[index].offset == offset)
            mapping = take_retired(index);
    objects_unlock();
    return mapping.head ? mapping : map(offset, size);
}

void shm_mapping_drop(struct shm_mapping mapping, bool may_free)
{
    if (!mapping.head)
        return;
    if (may_free && atomic_fetch_sub(&mapping.head->holders, 1) == 1)
        shm_segment_free(mapping.offset, mapping.size);
    munmap(mapping.head, mapping.size);
    mapped_count--;
}

void shm_mapping_retire(struct shm_mapping mapping)
{
    struct shm_mapping oldest = {0};
    objects_lock();
    if (retired_count == RETIRED_MAX)
        oldest = take_retired(0);
    retired[retired_count++] = mapping;
    mapping.head->users--;
    objects_unlock();
    shm_mapping_drop(oldest, true);
}
