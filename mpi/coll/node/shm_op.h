/* shm_op: one collective on a shared region. It moves its data a piece at a time, in rounds. */
#pragma once

#include "mpi/coll/node/hierarchy.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/coll/schedule/reduction.h"
#include "mpi/coll/schedule/tree.h"
#include "mpi/util/cvars.h"

struct shm_op;

/* Goes as far in the current round as it can. Returns whether that is done. */
typedef bool shm_op_step(struct shm_op *op);

struct shm_op {
    struct schedule *schedule;
    const struct team *team;
    struct shm_region *region;
    shm_op_step *step;
    shm_op_step *second_pass; /* if set, goes over the data a second time */

    struct payload input;
    struct payload output;
    size_t size;  /* of the vector, or of one block */
    size_t piece; /* how much of that one round moves */
    int root;
    struct coll_tree tree;
    const struct reduction *reduction;
    struct staging *staging; /* for a reduction whose type is not dense */
    char *partial_sums;      /* for an allreduce: two for each level of recursive doubling */

    size_t done;
    /* In this round. */
    bool posted;
    int flags_seen;
};

/* A reduction works on the packed form, which is made before the first round and undone after the
 * last. Its operands are unpacked for the operation's sake only. */
struct staging {
    struct payload input;
    struct payload output;
    void *operands[2];
};

/* Whether there may be a shared region. The caller then fills in the rest, and calls shm_op_run. */
static inline bool shm_op_begin(struct shm_op *op, struct schedule *schedule,
                                struct hierarchy *hierarchy, shm_op_step *step, size_t size)
{
    struct shm_region *region = hierarchy->regions[schedule_is_blocking(schedule)];
    if (UNLIKELY(!region || !region->is_ready || schedule->form.kind == FORM_PERSISTENT))
        region = hierarchy->node.size > 1 ? shm_region_for(schedule, hierarchy) : NULL;
    op->schedule = schedule;
    op->team = &hierarchy->node;
    op->region = region;
    op->step = step;
    op->second_pass = NULL;
    op->input = op->output = payload_bytes(NULL, 0);
    op->size = op->piece = size;
    op->root = 0;
    op->staging = NULL;
    op->done = 0;
    op->posted = false;
    op->flags_seen = 0;
    return region != NULL;
}

/* Runs it, or adds it to the schedule. Returns as the functions of shm_collectives.h do. */
bool shm_op_run(struct shm_op *op);

static inline size_t shm_op_length(const struct shm_op *op)
{
    size_t rest = op->size - op->done;
    return rest < op->piece ? rest : op->piece;
}

static inline void shm_op_post(struct shm_op *op, struct flag_reservation reserved)
{
    shm_region_post(op->region, reserved, op->size);
    op->posted = true;
}

/* Whether that member has posted its flag. Records an error if it was called with another size. */
static inline bool shm_op_sees_flag(struct shm_op *op, int member)
{
    if (!shm_region_has_posted(op->region, member))
        return false;
    size_t size = shm_region_size_at(op->region, member);
    if (UNLIKELY(size != op->size))
        schedule_mismatch(op->schedule, team_comm_rank(op->team, member), size, op->size);
    return true;
}

static inline bool shm_op_sees_all_flags(struct shm_op *op)
{
    struct shm_region *region = op->region;
    for (; op->flags_seen < region->size; op->flags_seen++)
        if (op->flags_seen != region->rank && !shm_op_sees_flag(op, op->flags_seen))
            return false;
    /* Whoever posts has finished the round before. */
    region->all_finished = region->round - 1;
    return true;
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
