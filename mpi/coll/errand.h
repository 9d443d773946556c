/* errand: one collective on a board. It moves its data a piece at a time, in rounds. */
#pragma once

#include "mpi/coll/board.h"
#include "mpi/coll/layout.h"
#include "mpi/coll/reduction.h"
#include "mpi/coll/tree.h"
#include "mpi/core/cvars.h"

struct errand;

/* Goes as far in the current round as it can. Returns whether that is done. */
typedef bool errand_play(struct errand *errand);

struct errand {
    struct schedule *schedule;
    const struct team *team;
    struct board *board;
    errand_play *play;
    errand_play *sequel; /* if set, goes over the data a second time */

    struct payload given;
    struct payload taken;
    size_t size;  /* of the vector, or of one block */
    size_t piece; /* how much of that one round moves */
    int root;
    struct tree tree;
    const struct reduction *reduction;
    struct staging *staging; /* for a reduction whose type is not dense */
    char *partial_sums;      /* for an allreduce: two for each level of a butterfly */

    size_t done;
    /* In this round. */
    bool posted;
    int heard;
};

/* A reduction works on the packed form, which is made before the first round and undone after the
 * last. Its operands are unpacked for the operation's sake only. */
struct staging {
    struct payload given;
    struct payload taken;
    void *operands[2];
};

/* Whether there may be a board. The caller then fills in the rest, and calls errand_run. */
static inline bool errand_begin(struct errand *errand, struct schedule *schedule,
                                struct collectives *layout, errand_play *play, size_t size)
{
    struct board *board = layout->boards[schedule_is_blocking(schedule)];
    if (UNLIKELY(!board || !board->is_ready || schedule->form.kind == FORM_PERSISTENT))
        board = layout->node.size > 1 ? board_for(schedule, layout) : NULL;
    errand->schedule = schedule;
    errand->team = &layout->node;
    errand->board = board;
    errand->play = play;
    errand->sequel = NULL;
    errand->given = errand->taken = payload_bytes(NULL, 0);
    errand->size = errand->piece = size;
    errand->root = 0;
    errand->staging = NULL;
    errand->done = 0;
    errand->posted = false;
    errand->heard = 0;
    return board != NULL;
}

/* Runs it, or adds it to the schedule. Returns as the functions of shared.h do. */
bool errand_run(struct errand *errand);

static inline size_t errand_length(const struct errand *errand)
{
    size_t rest = errand->size - errand->done;
    return rest < errand->piece ? rest : errand->piece;
}

static inline void errand_post(struct errand *errand, struct draft draft)
{
    board_post(errand->board, draft, errand->size);
    errand->posted = true;
}

/* Whether that member has posted. Notes the error if it was called with another size. */
static inline bool errand_hears(struct errand *errand, int place)
{
    if (!board_has_posted(errand->board, place))
        return false;
    size_t size = board_size_at(errand->board, place);
    if (UNLIKELY(size != errand->size))
        schedule_mismatch(errand->schedule, team_rank(errand->team, place), size, errand->size);
    return true;
}

static inline bool errand_hears_all(struct errand *errand)
{
    struct board *board = errand->board;
    for (; errand->heard < board->size; errand->heard++)
        if (errand->heard != board->place && !errand_hears(errand, errand->heard))
            return false;
    /* Whoever posts has finished the round before. */
    board->all_finished = board->round - 1;
    return true;
}

/* Whether all members should read each other's notes, in one round, rather than use a tree. */
bool errand_goes_flat(const struct collectives *layout);

/* Into how large pieces SIZE bytes are cut, so that a reader works while the poster does. */
size_t errand_pipeline_piece(size_t size, size_t limit);

/* shared_bcast.c: passes `given` from the root to the others' `taken`. */
errand_play play_release;

/* The sequel to a round that has gathered `taken` at the root. */
errand_play play_release_result;

/* shared_reduce.c: folds all `given` into the root's `taken`. With a size of 0 it only gathers. */
errand_play play_gather;

static inline struct tree gather_tree(size_t size, int member_count)
{
    if (size <= (size_t)cvars.reduce_tree_threshold)
        return tree_make(cvars.reduce_tree_type, cvars.reduce_tree_radix, member_count);
    return tree_make(cvars.reduce_large_tree_type, cvars.reduce_large_tree_radix, member_count);
}
