/* shm_region: shared memory in which the ranks of a communicator on one node post flags for each
 * other.
 *
 * All members go through the same rounds. In a round, each may post one flag, and read the others'.
 * A flag is a cache line that holds the round's number and short data. Longer data lies in a
 * buffer, called a cell. Both are used again once their readers have finished that round. Nothing
 * here waits.
 *
 * Writing to a line that another core has read means waiting for that core to give it up. Writing
 * to one that we have just read from it often does not. So two members, which are each other's only
 * reader, pass their flags and cells back and forth. Each must read all that the other posts, and
 * neither may read its own. */
#pragma once

#include "base/table.h"
#include "mpi/coll/node/shm_mapping.h"
#include "mpi/coll/schedule/schedule.h"

struct hierarchy;

enum {
    SHM_REGION_FLAGS = 32,     /* how many rounds a member can be ahead */
    SHM_REGION_CELLS_MAX = 64, /* of two members together */
    FLAG_INLINE_SIZE = CACHE_LINE - 16,
    FLAG_NO_CELL = 255,
    ALL_MEMBERS = -1,
};

enum cell_kind {
    CELLS_BCAST,  /* one member posts, and all read. So all share one set of these */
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

/* The start of the shared memory. Rows with a flag for each member follow, and then the cells. */
struct shm_region_head {
    struct shm_mapping_head mapping;
    _Alignas(CACHE_LINE) atomic_bool is_round_awaited; /* by a sleeper that needs all its flags */
    struct member_progress {
        _Alignas(CACHE_LINE) _Atomic uint64_t finished; /* the last such round */
        _Alignas(CACHE_LINE) atomic_bool is_awaited;    /* by a sleeper */
        atomic_int awaits;                              /* whom it last slept for */
    } members[];
};

/* A flag or a cell is free again once its reader, a member or ALL_MEMBERS, has finished the round.
 */
struct last_use {
    uint64_t round;
    int reader;
};

struct cells {
    char *memory;
    size_t size;          /* of one */
    size_t member_stride; /* from a member's cell to the next member's; 0 if they share them */
    size_t cell_stride;
    int count;
    int preferred; /* the one to try first */
    struct last_use last_uses[SHM_REGION_CELLS_MAX];
};

enum pair_post {
    POSTED_OURS = 1,
    POSTED_THEIRS = 2,
    POSTED_CELL = 4,
};

/* One member's view. */
struct shm_region {
    bool is_ready;
    int size;
    int rank;
    struct shm_region_head *head;
    struct flag *flags;
    uint64_t round;               /* the current one, from 1 */
    uint64_t all_finished;        /* a round that every member is known to have finished */
    struct last_use one_finished; /* a later one that a single reader is known to have finished */
    int blocker;                  /* for whom we last had to wait: a member, or ALL_MEMBERS */
    unsigned row;                 /* of flags, for this round */
    /* For two members only. */
    int side;       /* 1 while each has the other's flag of the row */
    unsigned posts; /* in this round, as bits of enum pair_post */
    unsigned posts_before;
    const struct team *team;
    /* Collectives that overlap use the shared region in the order of their tickets. */
    uint64_t tickets;
    uint64_t serving;
    /* By ticket, the schedules to wake at their turn. Once a member has died, no turn comes. */
    struct table sleepers;

    /* shm_region_setup.c */
    bool is_private; /* to one persistent collective */
    bool has_failed;
    int starts;
    unsigned char is_mapped;
    struct shm_mapping mapping;
    struct shm_region_offer {
        uint64_t offset;
        uint64_t size;
        uint64_t last_round; /* of those who had the memory before */
    } offer;

    struct last_use flag_uses[SHM_REGION_FLAGS]; /* by row */
    struct cells cells[CELL_KIND_COUNT];
};

/* The shared region that the next collective on HIERARCHY's node may try, or NULL. In due course
 * this adds the steps that set one up; if they fail, it never becomes ready. */
struct shm_region *shm_region_for(struct schedule *schedule, struct hierarchy *hierarchy);

/* Makes it due, for collectives that would cost more by messages than the setup does. */
void shm_region_hasten(const struct schedule *schedule, struct hierarchy *hierarchy);

/* Accepts NULL. */
void shm_region_destroy(struct shm_region *region);

size_t shm_region_cell_size(enum cell_kind kind);

/* Whether nobody needs what our flag for this round still holds. If not, sets the blocker. */
bool shm_region_flag_is_free(struct shm_region *region);

/* A cell of ours that nobody needs any more, or -1. READER is a member, or ALL_MEMBERS. */
int shm_region_claim_cell(struct shm_region *region, enum cell_kind kind, int reader);

/* Another member has posted that cell, of a set that we share with it. */
void shm_region_note_cell(struct shm_region *region, enum cell_kind kind, int cell);

static inline struct flag *shm_region_flag(const struct shm_region *region, int member)
{
    return &region->flags[region->row * region->size + (member ^ region->side)];
}

static inline bool shm_region_has_posted(const struct shm_region *region, int member)
{
    return atomic_load_explicit(&shm_region_flag(region, member)->round, memory_order_acquire) ==
           region->round;
}

static inline char *shm_region_cell(const struct cells *cells, int member, int cell)
{
    return cells->memory + member * cells->member_stride + cell * cells->cell_stride;
}

/* What another member has posted in this round. Where cells are shared, this must be called for
 * each one that is posted, and only once we have reserved our own. */
static inline char *shm_region_read(struct shm_region *region, enum cell_kind kind, int member)
{
    struct flag *flag = shm_region_flag(region, member);
    int cell = (uint8_t)flag->label;
    if (cell == FLAG_NO_CELL)
        return flag->bytes;
    if (region->cells[kind].member_stride == 0)
        shm_region_note_cell(region, kind, cell);
    return shm_region_cell(&region->cells[kind], member, cell);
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
static inline struct flag_reservation
shm_region_reserve(struct shm_region *region, enum cell_kind kind, size_t length, int reader)
{
    if (UNLIKELY(region->round - region->all_finished > SHM_REGION_FLAGS) &&
        !shm_region_flag_is_free(region))
        return (struct flag_reservation){0};
    struct flag_reservation reserved = {shm_region_flag(region, region->rank)->bytes, FLAG_NO_CELL};
    if (length > FLAG_INLINE_SIZE) {
        reserved.cell = shm_region_claim_cell(region, kind, reader);
        if (reserved.cell < 0)
            return (struct flag_reservation){0};
        reserved.data = shm_region_cell(&region->cells[kind], region->rank, reserved.cell);
    }
    region->flag_uses[region->row] = (struct last_use){region->round, reader};
    return reserved;
}

/* Waking every sleeper at every change would cost the square of their number. So each says whom it
 * waits for. As with a doorbell, there is no fence between a change and the look for sleepers. */
void shm_region_ask_for_ring(const struct shm_region *region);
void shm_region_ring_for_us(const struct shm_region *region);
void shm_region_ring_if_all_posted(const struct shm_region *region);

static inline void shm_region_wake_sleepers(const struct shm_region *region)
{
    atomic_signal_fence(memory_order_seq_cst);
    const struct member_progress *own = &region->head->members[region->rank];
    if (UNLIKELY(atomic_load_explicit(&own->is_awaited, memory_order_relaxed)))
        shm_region_ring_for_us(region);
}

static inline void shm_region_post(struct shm_region *region, struct flag_reservation reserved,
                                   size_t size)
{
    struct flag *flag = shm_region_flag(region, region->rank);
    region->posts |= POSTED_OURS;
    flag->label = (uint64_t)size << 8 | reserved.cell;
    atomic_store_explicit(&flag->round, region->round, memory_order_release);
    shm_region_wake_sleepers(region);
    if (UNLIKELY(atomic_load_explicit(&region->head->is_round_awaited, memory_order_relaxed)))
        shm_region_ring_if_all_posted(region);
}

/* Two members keep their row, and each takes the flag that it has just read. That is not safe for
 * one that has posted before and has heard nothing since. Nor does it pay after a cell, by which
 * time the other has fetched the flag again. */
static inline bool shm_region_keeps_row(struct shm_region *region)
{
    unsigned posts = region->posts;
    bool is_stream = posts != (POSTED_OURS | POSTED_THEIRS) && (posts & region->posts_before);
    region->posts_before = posts;
    region->posts = 0;
    region->side ^= 1;
    /* The other member may be far ahead. This is its flag two rounds after the next. */
    if (is_stream && posts == POSTED_THEIRS)
        __builtin_prefetch(&region->flags[(region->row + 3) % SHM_REGION_FLAGS * 2 +
                                          (region->rank ^ 1 ^ region->side)]);
    return !is_stream && !(posts & POSTED_CELL);
}

/* We need nothing more of this round. */
static inline void shm_region_finish_round(struct shm_region *region)
{
    if (region->size > 2 || !shm_region_keeps_row(region))
        region->row = (region->row + 1) % SHM_REGION_FLAGS;
    atomic_store_explicit(&region->head->members[region->rank].finished, region->round++,
                          memory_order_release);
    shm_region_wake_sleepers(region);
}
