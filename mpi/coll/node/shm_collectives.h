/* shm_collectives: collectives among the ranks on one node, through a shared region.
 *
 * Each returns true if it has run or scheduled the collective. Otherwise the caller plans it by
 * messages and then calls schedule_rejoin: those steps are skipped if a shared region turns out to
 * be ready in time. ROOT is a member of the node's team. */
#pragma once

#include "mpi/coll/node/hierarchy.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/coll/schedule/blocks.h"
#include "mpi/coll/schedule/reduction.h"
#include "mpi/util/cvars.h"

bool shm_barrier(struct schedule *schedule, struct hierarchy *hierarchy);
bool shm_bcast(struct schedule *schedule, struct hierarchy *hierarchy,
               const struct payload *payload, int root);

/* Whether a shared region could ever serve a reduction. A piece has whole elements, so one of
 * them must fit in a cell. */
static inline bool shm_can_reduce(const struct vectors *vectors)
{
    size_t unit = vectors->reduction->type->size;
    return cvars.shm_region_threshold >= 0 &&
           (unit <= FLAG_INLINE_SIZE || unit <= shm_region_cell_size(CELLS_REDUCE));
}

/* The operation commutes. The operands are combined along gather_tree. */
bool shm_reduce(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct vectors *vectors, int root);

/* The operands are combined along gather_tree, or else in the order of recursive doubling. */
bool shm_allreduce(struct schedule *schedule, struct hierarchy *hierarchy,
                   const struct vectors *vectors);
bool shm_allreduce_uses_tree(const struct hierarchy *hierarchy, const struct vectors *vectors);

/* The rest are for a communicator on one node. */

/* COUNTS has the elements of each member's part, or without items they all have EACH. The operation
 * commutes. Each member begins with its own operand, and adds on the left that of the member below,
 * and so on around the ring. */
bool shm_reduce_scatter(struct schedule *schedule, struct hierarchy *hierarchy,
                        const struct vectors *vectors, struct numbers counts, MPI_Count each);

/* The operands are combined from the left, one at a time. */
bool shm_scan(struct schedule *schedule, struct hierarchy *hierarchy, const struct vectors *vectors,
              bool is_exclusive);

/* BLOCKS has all at the root, and elsewhere the member's own. The root's is left out. This may
 * add messages to the end of the schedule while it runs, so no step may depend on the result. */
bool shm_gather(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct peer_blocks *blocks, int root);

bool shm_allgather(struct schedule *schedule, struct hierarchy *hierarchy,
                   const struct payload *own, const struct peer_blocks *all);

/* In place, OUT is IN. */
bool shm_alltoall(struct schedule *schedule, struct hierarchy *hierarchy,
                  const struct peer_blocks *out, const struct peer_blocks *in);
