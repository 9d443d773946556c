/* shm_region: shared memory in which the ranks of a communicator on one node post flags for each
 * other.
 *
 * All members go through the same rounds. In a round, each may post one flag, and read the others'.
 * A flag is a cache line that holds the round's number and short data. Longer data lies in one of
 * the poster's buffers, called cells. Both are used again once every member has finished that
 * round. Nothing here waits. */
#pragma once

#include "base/table.h"
#include "mpi/coll/schedule/schedule.h"

struct hierarchy;

enum {
    SHM_REGION_FLAGS = 32, /* how many rounds a member can be ahead */
    SHM_REGION_CELLS_MAX = 32,
    FLAG_INLINE_SIZE = CACHE_LINE - 16,
    FLAG_NO_CELL = 255,
};

enum cell_kind {
    CELLS_BCAST,
    CELLS_REDUCE, /* and all else */
    CELL_KIND_COUNT,
};

struct flag {
    _Alignas(CACHE_LINE) _Atomic uint64_t round;
    /* The size that the poster was called with, which shows up a mismatch, and below it a byte for
     * the cell. It is one word, so that posting never has to read the line. */
    uint64_t label;
    char bytes[FLAG_INLINE_SIZE];
};

struct rank_flags {
    struct flag flags[SHM_REGION_FLAGS];
    _Alignas(CACHE_LINE) _Atomic uint64_t finished; /* the last such round */
};

/* The start of the shared memory. The cells follow. */
struct shm_region_head {
    _Alignas(CACHE_LINE) atomic_int users;
    struct rank_flags rank_flags[];
};

struct cells {
    char *memory; /* member after member */
    size_t size;  /* of one */
    int count;    /* for each member */
    uint64_t last_rounds[SHM_REGION_CELLS_MAX];
};

/* One member's view. */
struct shm_region {
    bool is_ready;
    int size;
    int rank;
    struct shm_region_head *head;
    uint64_t round;        /* the current one, from 1 */
    uint64_t all_finished; /* a round that every member is known to have finished */
    /* Collectives that overlap use the shared region in the order of their tickets. */
    uint64_t tickets;
    uint64_t serving;
    struct cells cells[CELL_KIND_COUNT];
    /* By ticket, the schedules to wake at their turn. Once a member has died, no turn comes. */
    struct table sleepers;

    /* shm_region_setup.c */
    bool is_private; /* to one persistent collective */
    bool has_failed;
    int starts;
    unsigned char is_mapped;
    struct shm_region_extent {
        uint64_t offset;
        uint64_t size;
    } extent;

    struct mailbox *mailboxes[]; /* of the others */
};

/* The shared region that the next collective on HIERARCHY's node may try, or NULL. In due course
 * this adds the steps that set one up; if they fail, it never becomes ready. */
struct shm_region *shm_region_for(struct schedule *schedule, struct hierarchy *hierarchy);

/* Accepts NULL. */
void shm_region_destroy(struct shm_region *region);

size_t shm_region_cell_size(enum cell_kind kind);

/* Updates `all_finished` from what the others have published. */
void shm_region_update_finished(struct shm_region *region);

/* One of our cells that nobody needs any more, or -1. */
int shm_region_claim_cell(struct shm_region *region, enum cell_kind kind);

static inline struct flag *shm_region_flag(const struct shm_region *region, int member)
{
    return &region->head->rank_flags[member].flags[region->round % SHM_REGION_FLAGS];
}

static inline bool shm_region_has_posted(const struct shm_region *region, int member)
{
    return atomic_load_explicit(&shm_region_flag(region, member)->round, memory_order_acquire) ==
           region->round;
}

static inline char *shm_region_cell(const struct shm_region *region, enum cell_kind kind,
                                    int member, int cell)
{
    const struct cells *cells = &region->cells[kind];
    return cells->memory + ((size_t)member * cells->count + cell) * cells->size;
}

/* What a member has posted in this round. */
static inline char *shm_region_data(const struct shm_region *region, enum cell_kind kind,
                                    int member)
{
    struct flag *flag = shm_region_flag(region, member);
    int cell = (uint8_t)flag->label;
    return cell == FLAG_NO_CELL ? flag->bytes : shm_region_cell(region, kind, member, cell);
}

static inline size_t shm_region_size_at(const struct shm_region *region, int member)
{
    return shm_region_flag(region, member)->label >> 8;
}

/* Space for the data of our flag, which the caller fills and then posts. */
struct flag_reservation {
    char *data; /* NULL: there is no room yet */
    int cell;
};

/* LENGTH is at most the size of a cell. */
static inline struct flag_reservation shm_region_reserve(struct shm_region *region,
                                                         enum cell_kind kind, size_t length)
{
    if (UNLIKELY(region->round - region->all_finished > SHM_REGION_FLAGS)) {
        shm_region_update_finished(region);
        if (region->round - region->all_finished > SHM_REGION_FLAGS)
            return (struct flag_reservation){0};
    }
    if (length <= FLAG_INLINE_SIZE)
        return (struct flag_reservation){shm_region_flag(region, region->rank)->bytes,
                                         FLAG_NO_CELL};
    int cell = shm_region_claim_cell(region, kind);
    return (struct flag_reservation){
        cell < 0 ? NULL : shm_region_cell(region, kind, region->rank, cell), cell};
}

/* The same for a flag that keeps the cell of our previous one, with what is in it now. */
struct flag_reservation shm_region_reserve_same_cell(struct shm_region *region,
                                                     enum cell_kind kind);

static inline void shm_region_ring(const struct shm_region *region)
{
    for (int i = 0; i < region->size - 1; i++)
        doorbell_ring(region->mailboxes[i]);
}

static inline void shm_region_post(struct shm_region *region, struct flag_reservation reserved,
                                   size_t size)
{
    struct flag *flag = shm_region_flag(region, region->rank);
    flag->label = (uint64_t)size << 8 | reserved.cell;
    atomic_store_explicit(&flag->round, region->round, memory_order_release);
    shm_region_ring(region);
}

/* We need nothing more of this round. */
static inline void shm_region_finish_round(struct shm_region *region)
{
    atomic_store_explicit(&region->head->rank_flags[region->rank].finished, region->round++,
                          memory_order_release);
    shm_region_ring(region);
}
