/* Scan and exscan on a shared region, along a chain of the members. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_fold.h"

/* A member gets the reduction of all before it from the one before, and passes on the next. */
static bool scan_piece(struct shm_op *op, bool is_exclusive)
{
    struct shm_region *region = op->region;
    int rank = region->rank;
    size_t length = shm_op_length(op);
    if (rank > 0 && !shm_op_sees_flag(op, rank - 1))
        return false;
    bool passes_on = rank < region->size - 1;
    struct flag_reservation reserved = {0};
    if (passes_on && !(reserved = shm_region_reserve(region, CELLS_REDUCE, length, rank + 1)).data)
        return false;

    char *result = shm_op_piece_of(op, &op->output);
    const char *before = rank > 0 ? shm_region_read(region, CELLS_REDUCE, rank - 1) : NULL;
    const char *sum = shm_op_piece_of(op, &op->input);
    if (before && (passes_on || !is_exclusive)) {
        char *out = is_exclusive ? shm_fold_place(op, reserved) : result;
        shm_fold_combine(op, before, sum, out, length);
        sum = out;
    }
    if (passes_on)
        shm_fold_post(op, reserved, sum);
    const char *own = is_exclusive ? before : sum;
    if (own && own != result)
        memcpy(result, own, length);
    op->done += length;
    return true;
}

static bool step_scan(struct shm_op *op)
{
    return scan_piece(op, false);
}

static bool step_exscan(struct shm_op *op)
{
    return scan_piece(op, true);
}

bool shm_scan(struct schedule *schedule, struct hierarchy *hierarchy, const struct vectors *vectors,
              bool is_exclusive)
{
    const struct team *team = &hierarchy->node;
    size_t size = vectors_size(vectors);
    struct shm_op *op =
        shm_op_begin(schedule, hierarchy, is_exclusive ? step_exscan : step_scan, size);
    shm_fold_hasten_next(schedule, hierarchy, vectors);
    if (!op)
        return false;
    /* The pipeline has a stage for each member. */
    shm_fold_prepare(op, vectors,
                     shm_op_pipeline_piece(size / (team->size - 1), shm_op_cell_size(op)),
                     is_exclusive && team->rank == 0 ? 0 : vectors->count);
    if (is_exclusive)
        shm_fold_prepare_place(op);
    return shm_op_run(op);
}
