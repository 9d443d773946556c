/* shared: collectives among the members on one node, through a board.
 *
 * Each returns true if it has seen to the collective. Otherwise the caller plans it by messages and
 * then calls schedule_rejoin: those steps are skipped if a board turns out to be ready in time.
 * ROOT is a place in the node's team. */
#pragma once

#include "mpi/coll/blocks.h"
#include "mpi/coll/board.h"
#include "mpi/coll/layout.h"
#include "mpi/coll/reduction.h"
#include "mpi/core/cvars.h"

bool shared_barrier(struct schedule *schedule, struct collectives *layout);
bool shared_bcast(struct schedule *schedule, struct collectives *layout,
                  const struct payload *payload, int root);

/* Whether a board could ever serve the two below. A piece has whole elements, so one of them must
 * fit in a cell. */
static inline bool shared_can_reduce(const struct vectors *vectors)
{
    size_t unit = vectors->reduction->type->size;
    return cvars.board_threshold >= 0 &&
           (unit <= NOTE_ROOM || unit <= board_cell_size(CELLS_REDUCE));
}

/* The operation commutes. The operands are combined along gather_tree. */
bool shared_reduce(struct schedule *schedule, struct collectives *layout,
                   const struct vectors *vectors, int root);

/* The operands are combined along gather_tree, or else in a butterfly's order. */
bool shared_allreduce(struct schedule *schedule, struct collectives *layout,
                      const struct vectors *vectors);
bool shared_allreduce_uses_tree(const struct collectives *layout, const struct vectors *vectors);

/* The blocks are regular. These two decline a communicator that spans nodes. */
bool shared_allgather(struct schedule *schedule, struct collectives *layout,
                      const struct payload *own, const struct blocks *all);
bool shared_alltoall(struct schedule *schedule, struct collectives *layout,
                     const struct blocks *out, const struct blocks *in);
