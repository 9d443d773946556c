#include "mpi/rma/segment.h"

#include "mpi/datatype/datatype.h"
#include "mpi/object/errors.h"
#include "mpi/transport/shm/alloc_mem.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    KEPT_MAX = 8,
    KEPT_BYTES_MAX = 16 << 20, /* for each member on the node */
};

/* The segments of freed windows stay mapped, since mapping one and touching its pages takes far
 * longer than all the rest of making a window. The oldest comes first. Under objects_lock. */
static struct kept_segment {
    char *memory;
    uint64_t offset;
    size_t size;
    size_t share; /* of each member */
    bool is_ours; /* to hand out again, or to free */
} kept[KEPT_MAX];

static int kept_count;
static size_t kept_shares;

static struct kept_segment take_kept_at(int index)
{
    struct kept_segment taken = kept[index];
    kept_shares -= taken.share;
    memmove(&kept[index], &kept[index + 1], (size_t)(--kept_count - index) * sizeof *kept);
    return taken;
}

/* Finds a mapping for SEGMENT's offset, or if it has none yet, a segment of ours of that size. */
static bool take_kept(struct window_segment *segment)
{
    objects_lock();
    for (int i = kept_count - 1; i >= 0 && !segment->memory; i--) {
        bool fits = segment->offset ? kept[i].offset == segment->offset : kept[i].is_ours;
        if (fits && kept[i].size == segment->size) {
            segment->offset = kept[i].offset;
            segment->memory = take_kept_at(i).memory;
        }
    }
    objects_unlock();
    return segment->memory != NULL;
}

static void release(struct kept_segment segment)
{
    if (segment.memory)
        munmap(segment.memory, segment.size);
    if (segment.offset && segment.is_ours)
        shm_segment_free(segment.offset, segment.size);
}

static void keep(struct kept_segment segment)
{
    objects_lock();
    kept_shares += segment.share;
    while (kept_count == KEPT_MAX || kept_shares > KEPT_BYTES_MAX)
        release(take_kept_at(0));
    kept[kept_count++] = segment;
    objects_unlock();
}

static bool allocates(const struct win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED;
}

static bool is_first_on_node(const struct win *win)
{
    return win->node_ranks[0] == win->rank;
}

/* That of the segment, and of the first memory in it. */
static size_t largest_alignment(const struct win *win, const struct window_member *members)
{
    size_t largest = (size_t)getpagesize();
    for (int i = 0; i < win->node_size; i++)
        if (members[i].alignment > largest)
            largest = members[i].alignment;
    return largest;
}

/* Returns the size, or more than PAYLOAD_MAX. With MEMORY, points the targets into it. */
static size_t lay_out(struct win *win, const struct window_member *members, char *memory)
{
    size_t end =
        roundup(win->node_size * sizeof(struct target_lock), largest_alignment(win, members));
    for (int i = 0; i < win->node_size && end <= PAYLOAD_MAX; i++) {
        const struct window_member *member = &members[i];
        struct target *target = &win->targets[win->node_ranks[i]];
        if (memory)
            target->locks = (struct target_lock *)memory + i;
        if (!allocates(win) || (member->size == 0 && !win->is_contiguous))
            continue;
        size_t start = win->is_contiguous ? end : roundup(end, member->alignment);
        if (memory)
            target->base = memory + start;
        end = start + (size_t)member->size;
    }
    return roundup(end, (size_t)getpagesize());
}

int segment_plan(struct win *win, const struct window_member *members)
{
    struct window_segment *segment = &win->segment;
    segment->size = lay_out(win, members, NULL);
    if (!is_first_on_node(win))
        return MPI_SUCCESS;
    segment->is_reused = take_kept(segment);
    if (segment->is_reused) {
        memset(segment->memory, 0, win->node_size * sizeof(struct target_lock));
        return MPI_SUCCESS;
    }
    if (allocates(win) && !allocation_fits_machine(segment->size))
        return fail(MPI_ERR_NO_MEM, "the sizes on this node add up to more than its memory");
    struct error err;
    segment->offset = shm_segment_allocate(segment->size, &err);
    return segment->offset ? MPI_SUCCESS : fail(MPI_ERR_NO_MEM, "%s", err.text);
}

/* Moves a mapping to a multiple of ALIGNMENT. After a failure it is gone, and this gives NULL. */
static char *align_mapping(char *memory, size_t size, size_t alignment)
{
    if ((uintptr_t)memory % alignment == 0)
        return memory;
    char *room = mmap(NULL, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t skipped = roundup((uintptr_t)room, alignment) - (uintptr_t)room;
    if (room == MAP_FAILED ||
        mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, room + skipped) == MAP_FAILED) {
        munmap(memory, size);
        if (room != MAP_FAILED)
            munmap(room, size + alignment);
        return NULL;
    }
    if (skipped > 0)
        munmap(room, skipped);
    munmap(room + skipped + size, alignment - skipped);
    return room + skipped;
}

static int map_views(struct win *win, const struct window_member *members)
{
    for (int i = 0; i < win->node_size; i++) {
        int rank = win->node_ranks[i];
        struct target *target = &win->targets[rank];
        uint64_t offset = members[i].file_offset;
        if (!offset || rank == win->rank)
            continue;
        size_t skipped = offset % (size_t)getpagesize();
        struct error err;
        char *view = shm_segment_map(offset - skipped, skipped + (size_t)target->size, &err);
        if (!view)
            return fail(MPI_ERR_NO_MEM, "%s", err.text);
        target->base = view + skipped;
        target->has_view = true;
    }
    return MPI_SUCCESS;
}

static int map_aligned(struct window_segment *segment, size_t alignment)
{
    struct error err;
    /* A new segment may have the offset of a freed one, but has other pages. A provider's cache of
     * registrations learns that only from an unmapping. */
    if (take_kept(segment) && !segment->is_reused) {
        munmap(segment->memory, segment->size);
        segment->memory = NULL;
    }
    if (!segment->memory)
        segment->memory = shm_segment_map(segment->offset, segment->size, &err);
    if (!segment->memory)
        return fail(MPI_ERR_NO_MEM, "%s", err.text);
    segment->memory = align_mapping(segment->memory, segment->size, alignment);
    if (!segment->memory)
        return fail(MPI_ERR_NO_MEM, "cannot align the window to %zu bytes", alignment);
    return MPI_SUCCESS;
}

int segment_map(struct win *win, const struct window_member *members)
{
    struct window_segment *segment = &win->segment;
    int code = map_aligned(segment, largest_alignment(win, members));
    if (code)
        return code;
    lay_out(win, members, segment->memory);
    const struct target *own = window_own_target(win);
    /* The standard does not promise zeros, but programs count on them. */
    if (allocates(win) && segment->is_reused && own->size > 0)
        memset(own->base, 0, (size_t)own->size);
    if (win->flavor == MPI_WIN_FLAVOR_ALLOCATE && own->size > 0)
        own_memory_add(&segment->own, own->base, (size_t)own->size,
                       segment->offset + (uint64_t)(own->base - segment->memory));
    return map_views(win, members);
}

void segment_drop(struct win *win)
{
    for (int i = 0; i < win->node_size; i++) {
        const struct target *target = &win->targets[win->node_ranks[i]];
        size_t skipped = (uintptr_t)target->base % (size_t)getpagesize();
        if (target->has_view)
            munmap(target->base - skipped, skipped + (size_t)target->size);
    }
    struct window_segment *segment = &win->segment;
    own_memory_remove(&segment->own);
    struct kept_segment dropped = {segment->memory, segment->offset, segment->size,
                                   segment->size / (size_t)win->node_size, is_first_on_node(win)};
    if (dropped.memory && dropped.share <= KEPT_BYTES_MAX && !overflow_has(dropped.offset))
        keep(dropped);
    else
        release(dropped);
    *segment = (struct window_segment){0};
}
