/* Collectives on a shared region in which every member hears from every other. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"

enum {
    /* With many members a piece is short, and a long block is better off as a message. */
    LONG_PIECE_MIN = 4096,
    SHORT_PIECES_MAX = 16,
};

static bool step_meet(struct shm_op *op)
{
    if (!op->posted) {
        struct flag_draft draft = shm_region_draft(op->region, CELLS_REDUCE, 0);
        if (!draft.data)
            return false;
        shm_op_post(op, draft);
    }
    return shm_op_hears_all(op);
}

bool shm_barrier(struct schedule *schedule, struct hierarchy *hierarchy)
{
    struct shm_op op;
    if (!shm_op_begin(&op, schedule, hierarchy, step_meet, 0))
        return false;
    if (!shm_op_goes_flat(hierarchy)) {
        op.step = step_gather;
        op.tree = gather_tree(0, hierarchy->node.size);
        op.sequel = step_release_result;
    }
    return shm_op_run(&op);
}

/* Of the current piece of a block. */
static size_t offset_in(const struct shm_op *op, int place)
{
    return place * op->size + op->done;
}

static bool step_allgather(struct shm_op *op)
{
    struct shm_region *region = op->region;
    size_t length = shm_op_length(op);
    if (!op->posted) {
        struct flag_draft draft = shm_region_draft(region, CELLS_REDUCE, length);
        if (!draft.data)
            return false;
        payload_read(&op->given, op->done, draft.data, length);
        shm_op_post(op, draft);
        payload_write(&op->taken, offset_in(op, region->place), draft.data, length);
    }
    if (!shm_op_hears_all(op))
        return false;
    for (int place = 0; place < region->size; place++)
        if (place != region->place)
            payload_write(&op->taken, offset_in(op, place),
                          shm_region_data(region, CELLS_REDUCE, place), length);
    op->done += length;
    return true;
}

/* A flag has a part for each other member. */
static size_t part_for(int reader, int poster, size_t length)
{
    return (reader - (reader > poster)) * length;
}

/* Our own block is copied while the others' flags are on their way. */
static void copy_own_piece(const struct shm_op *op, size_t length)
{
    const struct payload *given = &op->given;
    const struct payload *taken = &op->taken;
    size_t offset = offset_in(op, op->region->place);
    if (given->base == taken->base && given->type == taken->type)
        return;
    if (!given->type) {
        payload_write(taken, offset, given->base + offset, length);
        return;
    }
    char relay[2048];
    for (size_t done = 0, step; done < length; done += step) {
        step = length - done < sizeof relay ? length - done : sizeof relay;
        payload_read(given, offset + done, relay, step);
        payload_write(taken, offset + done, relay, step);
    }
}

static bool step_alltoall(struct shm_op *op)
{
    struct shm_region *region = op->region;
    size_t length = shm_op_length(op);
    if (!op->posted) {
        struct flag_draft draft =
            shm_region_draft(region, CELLS_REDUCE, (region->size - 1) * length);
        if (!draft.data)
            return false;
        for (int place = 0; place < region->size; place++)
            if (place != region->place)
                payload_read(&op->given, offset_in(op, place),
                             draft.data + part_for(place, region->place, length), length);
        shm_op_post(op, draft);
        copy_own_piece(op, length);
    }
    if (!shm_op_hears_all(op))
        return false;
    for (int place = 0; place < region->size; place++) {
        if (place == region->place)
            continue;
        const char *flag = shm_region_data(region, CELLS_REDUCE, place);
        payload_write(&op->taken, offset_in(op, place),
                      flag + part_for(region->place, place, length), length);
    }
    op->done += length;
    return true;
}

/* PARTS of one flag hold a piece each. */
static bool begin(struct shm_op *op, struct schedule *schedule, struct hierarchy *hierarchy,
                  shm_op_step *step, size_t block_size, int parts)
{
    if (!hierarchy_is_one_node(hierarchy) || parts == 0)
        return false;
    size_t piece = block_size;
    if (block_size * parts > FLAG_ROOM)
        piece = shm_region_cell_size(CELLS_REDUCE) / parts / CACHE_LINE * CACHE_LINE;
    bool suits = piece >= LONG_PIECE_MIN || (piece > 0 && block_size <= SHORT_PIECES_MAX * piece);
    if (!suits || !shm_op_begin(op, schedule, hierarchy, step, block_size))
        return false;
    op->piece = piece;
    return true;
}

bool shm_allgather(struct schedule *schedule, struct hierarchy *hierarchy,
                   const struct payload *own, const struct peer_blocks *all)
{
    struct shm_op op;
    if (!begin(&op, schedule, hierarchy, step_allgather, own->size, 1))
        return false;
    op.given = *own;
    op.taken = blocks_range(all, 0, hierarchy->node.size);
    return shm_op_run(&op);
}

bool shm_alltoall(struct schedule *schedule, struct hierarchy *hierarchy,
                  const struct peer_blocks *out, const struct peer_blocks *in)
{
    struct shm_op op;
    if (!begin(&op, schedule, hierarchy, step_alltoall, blocks_size(in), hierarchy->node.size - 1))
        return false;
    op.given = blocks_range(out, 0, hierarchy->node.size);
    op.taken = blocks_range(in, 0, hierarchy->node.size);
    return shm_op_run(&op);
}
