/* shm_op: one collective on a shared region. It moves its data a piece at a time, in rounds. */
#pragma once

#include "mpi/coll/node/hierarchy.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/coll/schedule/blocks.h"
#include "mpi/coll/schedule/reduction.h"
#include "mpi/coll/schedule/tree.h"
#include "mpi/p2p/nontemporal.h"
#include "mpi/util/cvars.h"

#include <sys/param.h>

struct shm_op;

/* Goes as far in the current round as it can. Returns whether that is done. */
typedef bool shm_op_step(struct shm_op *op);

/* What it means if a flag has another size than ours. */
enum size_rule {
    SIZES_MATCH,   /* an error, and no further round is begun, since the poster may never join it */
    SIZES_OF_ROOT, /* an error where a message would give one, but we follow the root */
    SIZES_VARY,    /* nothing: `size` grows to the largest */
};

struct shm_op {
    struct schedule *schedule;
    const struct team *team;
    struct shm_region *region;
    shm_op_step *step;
    shm_op_step *second_pass; /* if set, goes over the data a second time */

    struct payload input;
    struct payload output;
    size_t size;  /* which the rounds have to cover */
    size_t piece; /* how much of that one round moves */
    enum size_rule size_rule;
    bool only_compares_sizes; /* and leaves the work to messages if they match */
    int root;
    struct coll_tree tree;
    const struct peer_blocks *out; /* for an exchange */
    const struct peer_blocks *in;
    struct stream_range *ranges; /* for an alltoall whose blocks vary: see shm_exchange.c */
    const struct reduction *reduction;
    struct staging *staging;   /* for a reduction whose type is not dense */
    char *partial_sums;        /* room for a piece; an allreduce has two for each level */
    const size_t *part_starts; /* for a reduce-scatter: in `input`, by member, and then its end */

    size_t done;
    bool is_cut_short; /* by a mismatch of sizes */
    /* In this round. */
    bool posted;
    int flags_seen;

    /* For a nonblocking or persistent collective, which waits for its turn on the region. */
    bool has_begun;
    bool is_repeat; /* the schedule still has the steps that an earlier start has added */
    uint64_t ticket;
    const struct shm_op *original; /* from which a persistent one begins again */
};

/* A reduction works on the packed form, which is made before the first round and undone after the
 * last. Its operands are unpacked for the operation's sake only. */
struct staging {
    struct payload input;
    struct payload output;
    void *operands[2];
};

/* NULL unless there may be a shared region. The caller fills in the rest, and calls shm_op_run. */
static inline struct shm_op *shm_op_begin(struct schedule *schedule, struct hierarchy *hierarchy,
                                          shm_op_step *step, size_t size)
{
    struct shm_region *region = hierarchy->regions[schedule_is_blocking(schedule)];
    if (UNLIKELY(!region || !region->is_ready || schedule->form.kind == FORM_PERSISTENT))
        region = hierarchy->node.size > 1 ? shm_region_for(schedule, hierarchy) : NULL;
    if (!region)
        return NULL;
    struct shm_op *op = schedule_allocate(schedule, sizeof *op);
    op->schedule = schedule;
    op->team = &hierarchy->node;
    op->region = region;
    op->step = step;
    op->second_pass = NULL;
    op->input = op->output = payload_bytes(NULL, 0);
    op->size = op->piece = size;
    op->size_rule = SIZES_MATCH;
    op->only_compares_sizes = false;
    op->root = 0;
    op->staging = NULL;
    op->partial_sums = NULL;
    op->done = 0;
    op->is_cut_short = op->is_repeat = false;
    op->posted = false;
    op->flags_seen = 0;
    return op;
}

/* Runs it, or adds it to the schedule. Returns as the functions of shm_collectives.h do. */
bool shm_op_run(struct shm_op *op);

/* How much of SIZE bytes this round moves. */
static inline size_t shm_op_length_of(const struct shm_op *op, size_t size)
{
    return size > op->done ? MIN(size - op->done, op->piece) : 0;
}

static inline size_t shm_op_length(const struct shm_op *op)
{
    return shm_op_length_of(op, op->size);
}

/* Of a payload that has no type. */
static inline char *shm_op_piece_of(const struct shm_op *op, const struct payload *payload)
{
    return address_add(payload->base, (MPI_Aint)op->done);
}

static inline size_t shm_op_cell_size(const struct shm_op *op)
{
    return op->region->cells[CELLS_REDUCE].size;
}

static inline void shm_op_post(struct shm_op *op, struct flag_reservation reserved, size_t size)
{
    shm_region_post(op->region, reserved, size);
    op->posted = true;
}

/* Posts this round's piece of `input`, unless we have. False if there is no room yet. */
static inline bool shm_op_post_input(struct shm_op *op, enum cell_kind kind, int reader)
{
    if (op->posted)
        return true;
    size_t length = shm_op_length_of(op, op->input.size);
    struct flag_reservation reserved = shm_region_reserve(op->region, kind, length, reader);
    if (!reserved.data)
        return false;
    payload_read(&op->input, op->done, reserved.data, length);
    shm_op_post(op, reserved, op->input.size);
    return true;
}

/* As payload_write, for a collective that delivers about TOTAL bytes to this rank. */
static inline void shm_op_deliver(const struct payload *to, size_t offset, const char *data,
                                  size_t length, size_t total)
{
    if (UNLIKELY(total >= NONTEMPORAL_MIN) && !to->type && length > 0)
        nontemporal_copy(to->base + offset, data, length);
    else
        payload_write(to, offset, data, length);
}

/* MEMBER has posted a SIZE that is not ours, though it should be. */
void shm_op_note_mismatch(struct shm_op *op, int member, size_t size) __attribute__((cold));

/* Whether that member has posted its flag. Applies the size rule. */
HOT bool shm_op_sees_flag(struct shm_op *op, int member)
{
    struct shm_region *region = op->region;
    if (!shm_region_has_posted(region, member)) {
        region->blocker = member;
        return false;
    }
    size_t size = shm_region_size_at(region, member);
    if (op->size_rule == SIZES_VARY)
        op->size = MAX(op->size, size);
    else if (UNLIKELY(size != op->size))
        shm_op_note_mismatch(op, member, size);
    /* Whoever posts has finished the round before. */
    if (region->size == 2) {
        region->all_finished = region->round - 1;
        region->posts |= POSTED_THEIRS;
    }
    return true;
}

/* The next other member, once it has posted; otherwise, and after the last, -1. Each member begins
 * with another, so that they do not all read the same lines at once. */
HOT int shm_op_next_poster(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (op->flags_seen == region->size - 1) {
        region->all_finished = region->round - 1;
        return -1;
    }
    int member = team_shift(op->team, region->rank, -1 - op->flags_seen);
    if (!shm_op_sees_flag(op, member)) {
        if (region->size > 2)
            region->blocker = ALL_MEMBERS;
        return -1;
    }
    op->flags_seen++;
    return member;
}

static inline bool shm_op_has_seen_all(const struct shm_op *op)
{
    return op->flags_seen == op->region->size - 1;
}

static inline bool shm_op_sees_all_flags(struct shm_op *op)
{
    while (shm_op_next_poster(op) >= 0)
        continue;
    return shm_op_has_seen_all(op);
}

/* Whether all members should read each other's flags, in one round, rather than use a tree. */
bool shm_op_is_flat(const struct hierarchy *hierarchy);

/* Into how large pieces SIZE bytes are cut, so that a reader works while the poster does. */
size_t shm_op_pipeline_piece(size_t size, size_t limit);

/* shm_bcast.c: passes `input` from the root to the others' `output`. */
shm_op_step step_release;

/* The second pass after `output` has been gathered at the root: broadcasts it. */
shm_op_step step_release_result;

/* shm_reduce.c: folds all `input` into the root's `output`. With a size of 0 it only gathers. */
shm_op_step step_gather;

static inline struct coll_tree gather_tree(size_t size, int member_count)
{
    if (size <= (size_t)cvars.reduce_tree_threshold)
        return tree_make(cvars.reduce_tree_type, cvars.reduce_tree_radix, member_count);
    return tree_make(cvars.reduce_large_tree_type, cvars.reduce_large_tree_radix, member_count);
}
