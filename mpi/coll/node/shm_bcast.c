/* Broadcast on a shared region. A flag passes down a tree, and each member then copies the root's
 * data. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"
#include "mpi/util/cvars.h"

static struct coll_tree release_tree(int member_count)
{
    return tree_make(cvars.bcast_tree_type, cvars.bcast_tree_radix, member_count);
}

static size_t release_piece(size_t size)
{
    return size <= FLAG_INLINE_SIZE
               ? size
               : shm_op_pipeline_piece(size, shm_region_cell_size(CELLS_BCAST));
}

static bool post_for_children(struct shm_op *op)
{
    struct flag_reservation reserved = shm_region_reserve(op->region, CELLS_BCAST, 0, ALL_MEMBERS);
    if (reserved.data)
        shm_op_post(op, reserved, op->size);
    return reserved.data != NULL;
}

static bool receive_piece(struct shm_op *op)
{
    const struct team *team = op->team;
    struct shm_region *region = op->region;
    int vertex = team_shift(team, team->rank, -op->root);
    if (!shm_op_sees_flag(op, team_shift(team, tree_parent(&op->tree, vertex), op->root)))
        return false;
    /* After a mismatch we follow the root, so that all still agree on the round. */
    if (UNLIKELY(op->size != shm_region_size_at(region, op->root))) {
        op->size = shm_region_size_at(region, op->root);
        op->piece = release_piece(op->size);
    }
    if (tree_child(&op->tree, vertex, 0) >= 0 && !post_for_children(op))
        return false;
    shm_op_deliver(&op->output, op->done, shm_region_read(region, CELLS_BCAST, op->root),
                   shm_op_length_of(op, MIN(op->size, op->output.size)), op->size);
    return true;
}

bool step_release(struct shm_op *op)
{
    bool is_root = op->team->rank == op->root;
    if (is_root ? !shm_op_post_input(op, CELLS_BCAST, ALL_MEMBERS) : !receive_piece(op))
        return false;
    op->done += shm_op_length(op);
    return true;
}

static void prepare_release(struct shm_op *op)
{
    op->input = op->output;
    op->size_rule = SIZES_OF_ROOT;
    op->piece = release_piece(op->size);
    op->tree = release_tree(op->team->size);
}

bool step_release_result(struct shm_op *op)
{
    bool is_first_round = op->done == 0;
    if (is_first_round)
        prepare_release(op);
    if (!step_release(op))
        return false;
    /* The root has heard from everyone in the round before, which saves asking them all. */
    if (is_first_round)
        op->region->all_finished = MAX(op->region->all_finished, op->region->round - 2);
    return true;
}

bool shm_bcast(struct schedule *schedule, struct hierarchy *hierarchy,
               const struct payload *payload, int root)
{
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step_release, payload->size);
    if (!op)
        return false;
    op->output = *payload;
    op->root = root;
    prepare_release(op);
    return shm_op_run(op);
}
