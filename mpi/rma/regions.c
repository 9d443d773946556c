/* The owner writes each change into a journal, under its accumulate lock, and a copy catches up by
 * reading the end of that. A journal that has grown long is replaced by one that only attaches the
 * present regions, and the copies then start again. The trees are under the window's regions_lock.
 */
#include "mpi/rma/regions.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/runs.h"
#include "mpi/object/errors.h"
#include "mpi/rma/access.h"
#include "mpi/transport/shm/process_vm.h"

#include <search.h>
#include <stdlib.h>

enum {
    JOURNAL_SLACK = 64
};

/* In a journal, one whose `high` is 0 detaches. */
struct address_range {
    uintptr_t low;
    uintptr_t high;
};

struct region {
    struct address_range range;
    size_t times; /* that it is attached, which only an empty one can be more than once */
    struct list_link link;
};

/* Starts zeroed. */
struct region_set {
    void *tree;
    struct list list;
    size_t count;
};

struct regions {
    struct region_set attached;
    struct region_set empty;       /* each as if it had one byte; only MPI_Win_detach needs them */
    struct address_range *journal; /* of our own */
    uint64_t journal_end;          /* of a copy: how many changes it reflects */
};

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct address_range *a = left;
    const struct address_range *b = right;
    return a->high <= b->low ? -1 : b->high <= a->low;
}

static struct region *find(const struct region_set *set, uintptr_t low, uintptr_t high)
{
    struct region **found = tfind(&(struct address_range){low, high}, &set->tree, compare);
    return found ? *found : NULL;
}

static struct region *insert(struct region_set *set, struct address_range range)
{
    struct region *region = memory_zeroed(1, sizeof *region);
    region->range = range;
    memory_check(tsearch(region, &set->tree, compare));
    list_append(&set->list, &region->link);
    set->count++;
    return region;
}

static void erase(struct region_set *set, struct region *region)
{
    tdelete(region, &set->tree, compare);
    list_remove(&set->list, &region->link);
    set->count--;
    free(region);
}

static void clear(struct region_set *set)
{
    LIST_EACH (region, &set->list, struct region, link)
        erase(set, region);
}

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
    clear(&regions->attached);
    clear(&regions->empty);
    free(regions->journal);
    free(regions);
}

static bool cover(const struct regions *regions, uintptr_t low, uintptr_t high)
{
    while (low < high) {
        const struct region *region = find(&regions->attached, low, low + 1);
        if (!region)
            return false;
        low = region->range.high;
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

static void replay(struct region_set *set, struct address_range change)
{
    if (change.high)
        insert(set, change);
    else
        erase(set, find(set, change.low, change.low + 1));
}

static void refresh_copy(struct regions *regions, const struct target *target)
{
    struct target_lock *locks = target->locks;
    accumulate_lock_take(locks);
    if (regions->journal_end <= locks->journal_start) {
        clear(&regions->attached);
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

bool regions_hold(struct win *win, struct target *target, const struct payload *area)
{
    uintptr_t low, high;
    if (!area_bounds(area, &low, &high))
        return false;
    lock_take(&win->regions_lock);
    struct regions *regions = regions_of(target);
    if (target->reach == REACH_KERNEL && regions->journal_end != target->locks->journal_end)
        refresh_copy(regions, target);
    bool held = cover(regions, low, high) || (area->type && cover_each_run(regions, area));
    lock_release(&win->regions_lock);
    return held;
}

static void append_change(const struct target *own, struct address_range change)
{
    struct regions *regions = own->regions;
    size_t length = own->locks->journal_end - own->locks->journal_start;
    regions->journal = memory_grow(regions->journal, length, sizeof change);
    regions->journal[length] = change;
    own->locks->journal_address = (uintptr_t)regions->journal;
    own->locks->journal_end++;
}

/* CHANGE has been made. */
static void publish(const struct target *own, struct address_range change)
{
    struct target_lock *locks = own->locks;
    struct regions *regions = own->regions;
    accumulate_lock_take(locks);
    append_change(own, change);
    if (locks->journal_end - locks->journal_start > 2 * regions->attached.count + JOURNAL_SLACK) {
        locks->journal_start = locks->journal_end;
        free(regions->journal);
        regions->journal = NULL;
        LIST_EACH (region, &regions->attached.list, struct region, link)
            append_change(own, region->range);
    }
    accumulate_lock_release(locks);
}

static bool attach(struct target *own, struct address_range range)
{
    struct regions *regions = regions_of(own);
    if (range.low == range.high) {
        range.high++;
        struct region *region = find(&regions->empty, range.low, range.high);
        if (!region)
            region = insert(&regions->empty, range);
        region->times++;
        return true;
    }
    if (find(&regions->attached, range.low, range.high))
        return false;
    insert(&regions->attached, range);
    publish(own, range);
    return true;
}

static bool detach(struct target *own, uintptr_t low)
{
    struct regions *regions = regions_of(own);
    struct region *region = find(&regions->empty, low, low + 1);
    if (region) {
        if (--region->times == 0)
            erase(&regions->empty, region);
        return true;
    }
    region = find(&regions->attached, low, low + 1);
    if (!region || region->range.low != low)
        return false;
    erase(&regions->attached, region);
    publish(own, (struct address_range){low, 0});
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
    struct address_range range = {(uintptr_t)base, (uintptr_t)base + size};
    lock_take(&win->regions_lock);
    bool added = attach(window_own_target(win), range);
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
    bool dropped = detach(window_own_target(win), (uintptr_t)base);
    lock_release(&win->regions_lock);
    return dropped ? MPI_SUCCESS : fail(MPI_ERR_BASE, "no attached memory begins at base");
}
