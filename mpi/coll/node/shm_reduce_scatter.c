/* Reduce-scatter on a shared region: each member posts the others' parts, and folds its own. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_fold.h"

enum {
    /* With many members a piece of each part is short, and a long part goes as a message. */
    SHORT_PIECES_MAX = 16
};

/* Of this round's piece of a member's part. */
static size_t part_length(const struct shm_op *op, int member)
{
    return shm_op_length_of(op, op->part_starts[member + 1] - op->part_starts[member]);
}

/* A flag has a piece for each other member, beginning with the next. */
static bool post_parts(struct shm_op *op)
{
    struct shm_region *region = op->region;
    size_t stride = shm_op_length(op);
    struct flag_reservation reserved =
        shm_region_reserve(region, CELLS_REDUCE, (region->size - 1) * stride, ALL_MEMBERS);
    if (!reserved.data)
        return false;
    for (int index = 0; index < region->size - 1; index++) {
        int member = team_shift(op->team, region->rank, index + 1);
        payload_read(&op->input, op->part_starts[member] + op->done, reserved.data + index * stride,
                     part_length(op, member));
    }
    shm_op_post(op, reserved, op->size);
    return true;
}

static bool step_reduce_scatter(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (!op->posted && !post_parts(op))
        return false;
    size_t length = part_length(op, region->rank);
    char *own =
        address_add(shm_op_piece_of(op, &op->input), (MPI_Aint)op->part_starts[region->rank]);
    char *result = shm_op_piece_of(op, &op->output);
    char *sum = op->partial_sums ? op->partial_sums : result;
    for (int poster; (poster = shm_op_next_poster(op)) >= 0;) {
        int index = op->flags_seen - 1;
        const char *operand = shm_region_read(region, CELLS_REDUCE, poster);
        shm_fold_combine(op, operand + index * shm_op_length(op), index == 0 ? own : sum, sum,
                         length);
    }
    if (!shm_op_has_seen_all(op))
        return false;
    if (sum != result && length > 0)
        memcpy(result, sum, length);
    op->done += shm_op_length(op);
    return true;
}

bool shm_reduce_scatter(struct schedule *schedule, struct hierarchy *hierarchy,
                        const struct vectors *vectors, struct numbers counts, MPI_Count each)
{
    const struct team *team = &hierarchy->node;
    if (team->size == 1)
        return false;
    size_t unit = vectors->reduction->type->size;
    size_t *starts = schedule_allocate(schedule, (team->size + 1) * sizeof *starts);
    size_t largest = starts[0] = 0;
    for (int member = 0; member < team->size; member++) {
        size_t size = (counts.items ? numbers_at(counts, member) : each) * unit;
        starts[member + 1] = starts[member] + size;
        largest = MAX(largest, size);
    }
    size_t limit = shm_region_cell_size(CELLS_REDUCE) / (team->size - 1);
    if (limit < unit || (limit < LONG_PIECE_MIN && largest > SHORT_PIECES_MAX * limit))
        return false;
    if (team->size > SCHEDULE_WINDOW)
        shm_region_hasten(schedule, hierarchy);
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step_reduce_scatter, largest);
    if (!op)
        return false;
    op->part_starts = starts;
    shm_fold_prepare(op, vectors, limit, counts.items ? numbers_at(counts, team->rank) : each);
    /* In place, a piece of our part may overlap the place where it belongs. */
    size_t shift = starts[team->rank];
    if (op->input.base == op->output.base && shift > 0 && shift < shm_op_length(op))
        op->partial_sums = schedule_allocate(schedule, shm_op_length(op));
    return shm_op_run(op);
}
