/* shm_fold: what the reductions on a shared region have in common. Operands are read where they
 * were posted, which saves a copy. */
#pragma once

#include "mpi/coll/node/shm_op.h"

enum {
    LONG_PIECE_MIN = 4096
};

/* Cuts the vector into pieces of whole elements, of up to LIMIT bytes if one fits in that. */
void shm_fold_prepare(struct shm_op *op, const struct vectors *vectors, size_t limit,
                      MPI_Count result_count);

/* After that, for one that calls shm_fold_place. */
void shm_fold_prepare_place(struct shm_op *op);

void shm_fold_combine_staged(const struct shm_op *op, const char *left, const char *right,
                             char *out, size_t length);

/* OUT = LEFT op RIGHT, on the packed form. OUT is LEFT only where reduction_keeps_left says so. */
static inline void shm_fold_combine(const struct shm_op *op, const char *left, const char *right,
                                    char *out, size_t length)
{
    if (length == 0)
        return;
    if (UNLIKELY(op->staging)) {
        shm_fold_combine_staged(op, left, right, out, length);
        return;
    }
    const struct reduction *reduction = op->reduction;
    MPI_Aint shift = -reduction->type->true_lb;
    reduction_combine(reduction, address_add(left, shift), address_add(right, shift),
                      address_add(out, shift), (MPI_Count)length / reduction->type->size);
}

/* A copy overwrites whole lines without fetching them from the core that read them last, which a
 * reduction's stores do not. So a long sum is made in memory of our own. */
static inline char *shm_fold_place(const struct shm_op *op, struct flag_reservation reserved)
{
    return op->partial_sums ? op->partial_sums : reserved.data;
}

static inline void shm_fold_post(struct shm_op *op, struct flag_reservation reserved,
                                 const char *sum)
{
    if (sum != reserved.data && op->size > 0)
        memcpy(reserved.data, sum, shm_op_length(op));
    shm_op_post(op, reserved, op->size);
}

/* A large reduction makes a region due, but only for the next collective. Members that disagree
 * about its size must take the same way, or they would never find that out. */
static inline void shm_fold_hasten_next(const struct schedule *schedule,
                                        struct hierarchy *hierarchy, const struct vectors *vectors)
{
    if (vectors_size(vectors) > (size_t)cvars.reduce_short_size)
        shm_region_hasten(schedule, hierarchy);
}
