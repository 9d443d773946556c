#include "mpi/rma/regions.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/runs.h"
#include "mpi/object/errors.h"
#include "mpi/rma/access.h"
#include "mpi/transport/shm/process_vm.h"

#include <stdlib.h>

struct region {
    uintptr_t low;
    uintptr_t high;
};

struct regions {
    struct region *list; /* in the order of addresses; some may be empty */
    size_t count;
    uint64_t changes; /* of a copy: how many of them it reflects */
};

static struct regions *regions_of(struct target *target)
{
    if (!target->regions)
        target->regions = memory_zeroed(1, sizeof *target->regions);
    return target->regions;
}

void regions_destroy(struct regions *regions)
{
    if (regions)
        free(regions->list);
    free(regions);
}

/* How many regions begin at ADDRESS or before. */
static size_t count_up_to(const struct regions *regions, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = regions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (regions->list[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last region that is not empty and begins at ADDRESS or before, or NULL. */
static const struct region *last_up_to(const struct regions *regions, uintptr_t address)
{
    for (size_t i = count_up_to(regions, address); i-- > 0;)
        if (regions->list[i].low < regions->list[i].high)
            return &regions->list[i];
    return NULL;
}

static bool cover(const struct regions *regions, uintptr_t low, uintptr_t high)
{
    while (low < high) {
        const struct region *region = last_up_to(regions, low);
        if (!region || region->high <= low)
            return false;
        low = region->high;
    }
    return true;
}

static bool cover_each_run(const struct regions *regions, const struct payload *area)
{
    struct runs runs;
    bool covered = true;
    runs_begin(&runs, area->type, 0, area->size);
    for (struct contiguous_run run; covered && runs_next(&runs, &run);) {
        uintptr_t low = (uintptr_t)address_add(area->base, run.displacement);
        covered = cover(regions, low, low + run.length);
    }
    runs_end(&runs);
    return covered;
}

static void refresh_copy(struct regions *regions, const struct target *target)
{
    const struct target_lock *locks = target->locks;
    if (regions->changes == locks->region_changes)
        return;
    struct payload theirs = payload_bytes(address_add(NULL, (MPI_Aint)locks->region_address),
                                          locks->region_count * sizeof *regions->list);
    regions->list = memory_resize(regions->list, locks->region_count + 1, sizeof *regions->list);
    regions->count = 0;
    if (process_vm_read(target->local_rank, &theirs, 0, regions->list, theirs.size)) {
        regions->count = locks->region_count;
        regions->changes = locks->region_changes;
    }
}

bool regions_hold(struct target *target, const struct payload *area)
{
    uintptr_t low, high;
    if (!area_bounds(area, &low, &high))
        return false;
    accumulate_lock_take(target->locks);
    struct regions *regions = regions_of(target);
    if (target->reach == REACH_KERNEL)
        refresh_copy(regions, target);
    bool held = cover(regions, low, high) || (area->type && cover_each_run(regions, area));
    accumulate_lock_release(target->locks);
    return held;
}

static void publish(const struct target *own)
{
    own->locks->region_changes++;
    own->locks->region_address = (uintptr_t)own->regions->list;
    own->locks->region_count = own->regions->count;
}

static bool add(struct regions *regions, struct region region)
{
    const struct region *before = last_up_to(regions, region.high - 1);
    if (region.low < region.high && before && before->high > region.low)
        return false;
    size_t index = count_up_to(regions, region.low);
    regions->list = memory_grow(regions->list, regions->count, sizeof region);
    memmove(&regions->list[index + 1], &regions->list[index],
            (regions->count++ - index) * sizeof region);
    regions->list[index] = region;
    return true;
}

static bool drop(struct regions *regions, uintptr_t low)
{
    size_t after = count_up_to(regions, low);
    if (after == 0 || regions->list[after - 1].low != low)
        return false;
    memmove(&regions->list[after - 1], &regions->list[after],
            (regions->count-- - after) * sizeof *regions->list);
    return true;
}

static int check_dynamic(const struct win *win)
{
    if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return fail(MPI_ERR_RMA_FLAVOR, "win does not come from MPI_Win_create_dynamic");
    return MPI_SUCCESS;
}

int mpi_win_attach(struct win *win, void *base, MPI_Aint size)
{
    int code = check_dynamic(win);
    if (code)
        return code;
    if (size < 0 || size > PAYLOAD_MAX)
        return fail(MPI_ERR_SIZE, "size is %ld", (long)size);
    if (size > 0 && !base)
        return fail(MPI_ERR_BASE, "base is NULL");
    struct target *own = window_own_target(win);
    accumulate_lock_take(own->locks);
    bool added = add(regions_of(own), (struct region){(uintptr_t)base, (uintptr_t)base + size});
    publish(own);
    accumulate_lock_release(own->locks);
    return added ? MPI_SUCCESS
                 : fail(MPI_ERR_RMA_ATTACH, "some of that memory is attached already");
}

int mpi_win_detach(struct win *win, const void *base)
{
    int code = check_dynamic(win);
    if (code)
        return code;
    struct target *own = window_own_target(win);
    accumulate_lock_take(own->locks);
    bool dropped = drop(regions_of(own), (uintptr_t)base);
    publish(own);
    accumulate_lock_release(own->locks);
    return dropped ? MPI_SUCCESS : fail(MPI_ERR_BASE, "no attached memory begins at base");
}
