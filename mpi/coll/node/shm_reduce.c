/* Reduce on a shared region: each member folds its children's operands into its own, and posts the
 * sum for its parent. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_fold.h"

/* A member, or -1 after the last. */
static inline int child_of(const struct shm_op *op, int vertex, int index)
{
    int child = tree_child(&op->tree, vertex, index);
    return child < 0 ? -1 : team_shift(op->team, child, op->root);
}

bool step_gather(struct shm_op *op)
{
    struct shm_region *region = op->region;
    int vertex = team_shift(op->team, region->rank, -op->root);
    for (int child; (child = child_of(op, vertex, op->flags_seen)) >= 0; op->flags_seen++)
        if (!shm_op_sees_flag(op, child))
            return false;

    size_t length = shm_op_length(op);
    struct flag_reservation reserved = {0};
    if (vertex > 0) {
        int parent = team_shift(op->team, tree_parent(&op->tree, vertex), op->root);
        reserved = shm_region_reserve(region, CELLS_REDUCE, length, parent);
        if (!reserved.data)
            return false;
    }
    const char *sum = shm_op_piece_of(op, &op->input);
    char *out = vertex > 0 ? shm_fold_place(op, reserved) : shm_op_piece_of(op, &op->output);
    for (int index = 0; index < op->flags_seen; index++) {
        const char *operand = shm_region_read(region, CELLS_REDUCE, child_of(op, vertex, index));
        shm_fold_combine(op, operand, sum, out, length);
        sum = out;
    }
    if (vertex > 0)
        shm_fold_post(op, reserved, sum);
    op->done += length;
    return true;
}

bool shm_reduce(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct vectors *vectors, int root)
{
    const struct team *team = &hierarchy->node;
    size_t size = vectors_size(vectors);
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step_gather, size);
    /* A tree of whole messages is very slow for a large vector. */
    if (team->size > 2)
        shm_fold_hasten_next(schedule, hierarchy, vectors);
    if (!op)
        return false;
    op->root = root;
    op->tree = gather_tree(size, team->size);
    shm_fold_prepare(op, vectors, shm_op_pipeline_piece(size, shm_op_cell_size(op)),
                     team->rank == root ? vectors->count : 0);
    shm_fold_prepare_place(op);
    return shm_op_run(op);
}
