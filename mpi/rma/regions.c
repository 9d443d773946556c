/* The owner adds each change to a journal, and a copy catches up by reading the end of that. A full
 * journal is replaced by one that only attaches the present regions, and the copies then start
 * again. Reading and replacing are done under the owner's accumulate lock. The sets are under the
 * window's regions_lock. */
#include "mpi/rma/regions.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/runs.h"
#include "mpi/object/errors.h"
#include "mpi/rma/range_set.h"
#include "mpi/transport/shm/process_vm.h"

#include <stdlib.h>

enum {
    JOURNAL_SLACK = 256,
    JOURNAL_PER_REGION = 4,
};

struct regions {
    struct range_set attached;
    /* Each as if it had one byte, and with how many times it is attached. Only MPI_Win_detach needs
     * them. */
    struct range_set empty;
    struct address_range *journal; /* of our own; a change whose `high` is 0 detaches */
    size_t journal_capacity;
    uint64_t journal_end; /* of a copy: how many changes it reflects */
};

static struct regions *regions_of(struct target *target)
{
    if (!target->regions)
        target->regions = memory_zeroed(1, sizeof *target->regions);
    return target->regions;
}

void regions_destroy(struct regions *regions)
{
    if (!regions)
        return;
    range_set_clear(&regions->attached);
    range_set_clear(&regions->empty);
    free(regions->journal);
    free(regions);
}

static bool cover(struct regions *regions, uintptr_t low, uintptr_t high)
{
    while (low < high) {
        const struct range_node *region = range_set_find(&regions->attached, low);
        if (!region)
            return false;
        low = region->range.high;
    }
    return true;
}

static bool is_in_one_region(struct regions *regions, uintptr_t low, uintptr_t high)
{
    const struct range_node *region = range_set_find(&regions->attached, low);
    return region && high <= region->range.high;
}

static bool cover_each_run(struct regions *regions, const struct payload *area, size_t start,
                           size_t size)
{
    struct runs runs;
    bool covered = true;
    runs_begin(&runs, area->type, start, size);
    for (struct contiguous_run run; covered && runs_next(&runs, &run);) {
        uintptr_t low = (uintptr_t)address_add(area->base, run.displacement);
        covered = cover(regions, low, low + run.length);
    }
    runs_end(&runs);
    return covered;
}

static void replay(struct range_set *set, struct address_range change)
{
    if (change.high)
        range_set_insert(set, change);
    else
        range_set_erase(set, range_set_find(set, change.low));
}

static void refresh_copy(struct regions *regions, const struct target *target)
{
    struct target_lock *locks = target->locks;
    accumulate_lock_take(locks);
    if (regions->journal_end < locks->journal_start) {
        range_set_clear(&regions->attached);
        regions->journal_end = locks->journal_start;
    }
    size_t count = locks->journal_end - regions->journal_end;
    struct address_range *changes = memory_zeroed(count + 1, sizeof *changes);
    size_t skipped = (regions->journal_end - locks->journal_start) * sizeof *changes;
    struct payload theirs = payload_bytes(address_add(NULL, (MPI_Aint)locks->journal_address),
                                          skipped + count * sizeof *changes);
    bool is_read =
        process_vm_read(target->local_rank, &theirs, skipped, changes, count * sizeof *changes);
    accumulate_lock_release(locks);
    for (size_t i = 0; is_read && i < count; i++, regions->journal_end++)
        replay(&regions->attached, changes[i]);
    free(changes);
}

bool regions_hold(struct win *win, struct target *target, const struct rma_access *access)
{
    uintptr_t low, high;
    if (!area_bounds(&access->area, &low, &high))
        return false;
    lock_take(&win->regions_lock);
    struct regions *regions = regions_of(target);
    if (target->reach == REACH_KERNEL && regions->journal_end != target->locks->journal_end)
        refresh_copy(regions, target);
    bool held = is_in_one_region(regions, low, high);
    size_t start = access->start;
    size_t size = start == 0 ? access->area.size : access->size;
    if (!held && access->area.type)
        held = cover_each_run(regions, &access->area, start, size);
    else if (!held)
        held = cover(regions, low + start, low + start + size);
    lock_release(&win->regions_lock);
    return held;
}

/* It skips a number, so that every copy is behind its start. */
NOT_INLINED static void replace_journal(struct target_lock *locks, struct regions *regions)
{
    size_t capacity = JOURNAL_PER_REGION * regions->attached.count + JOURNAL_SLACK;
    accumulate_lock_take(locks);
    if (capacity > regions->journal_capacity) {
        free(regions->journal);
        regions->journal = memory_resize(NULL, capacity, sizeof *regions->journal);
        regions->journal_capacity = capacity;
    }
    size_t length = 0;
    LIST_EACH (region, &regions->attached.nodes, struct range_node, link)
        regions->journal[length++] = region->range;
    locks->journal_address = (uintptr_t)regions->journal;
    locks->journal_start = locks->journal_end + 1;
    locks->journal_end = locks->journal_start + length;
    accumulate_lock_release(locks);
}

/* CHANGE has been made. Only origins that use the kernel keep copies. */
static inline void publish(const struct win *win, struct address_range change)
{
    if (!win->accepts_offers)
        return;
    struct target_lock *locks = window_own_target(win)->locks;
    struct regions *regions = window_own_target(win)->regions;
    uint64_t end = atomic_load_explicit(&locks->journal_end, memory_order_relaxed);
    size_t length = end - locks->journal_start;
    if (UNLIKELY(length == regions->journal_capacity)) {
        replace_journal(locks, regions);
        return;
    }
    regions->journal[length] = change;
    atomic_store_explicit(&locks->journal_end, end + 1, memory_order_release);
}

static bool attach(const struct win *win, struct address_range range)
{
    struct regions *regions = regions_of(window_own_target(win));
    if (UNLIKELY(range.low == range.high)) {
        range.high++;
        range_set_insert(&regions->empty, range);
        range_set_find(&regions->empty, range.low)->times++;
        return true;
    }
    if (!range_set_insert(&regions->attached, range))
        return false;
    publish(win, range);
    return true;
}

static bool detach(const struct win *win, uintptr_t low)
{
    struct regions *regions = regions_of(window_own_target(win));
    struct range_node *region = regions->empty.root ? range_set_find(&regions->empty, low) : NULL;
    if (UNLIKELY(region)) {
        if (--region->times == 0)
            range_set_erase(&regions->empty, region);
        return true;
    }
    region = range_set_find(&regions->attached, low);
    if (!region || region->range.low != low)
        return false;
    range_set_erase(&regions->attached, region);
    publish(win, (struct address_range){low, 0});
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
    if (win->accepts_offers && payload_locate(payload_bytes(base, size)).type)
        return fail(MPI_ERR_RMA_ATTACH,
                    "base is GPU memory, but win was created before the GPU's driver was loaded");
    struct address_range range = {(uintptr_t)base, (uintptr_t)base + size};
    lock_take(&win->regions_lock);
    bool added = attach(win, range);
    lock_release(&win->regions_lock);
    return added ? MPI_SUCCESS
                 : fail(MPI_ERR_RMA_ATTACH, "some of that memory is attached already");
}

int mpi_win_detach(struct win *win, const void *base)
{
    int code = check_dynamic(win);
    if (code)
        return code;
    lock_take(&win->regions_lock);
    bool dropped = detach(win, (uintptr_t)base);
    lock_release(&win->regions_lock);
    return dropped ? MPI_SUCCESS : fail(MPI_ERR_BASE, "no attached memory begins at base");
}
