/* Barrier, allgather and alltoall on a shared region: every member reads the flag of every
 * other. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"

enum {
    /* With many members a piece is short, and a long block is better off as a message. */
    LONG_PIECE_MIN = 4096,
    SHORT_PIECES_MAX = 16,
};

static bool step_barrier(struct shm_op *op)
{
    if (!op->posted) {
        struct flag_reservation reserved = shm_region_reserve(op->region, CELLS_REDUCE, 0);
        if (!reserved.data)
            return false;
        shm_op_post(op, reserved);
    }
    return shm_op_sees_all_flags(op);
}

bool shm_barrier(struct schedule *schedule, struct hierarchy *hierarchy)
{
    struct shm_op op;
    if (!shm_op_begin(&op, schedule, hierarchy, step_barrier, 0))
        return false;
    if (!shm_op_is_flat(hierarchy)) {
        op.step = step_gather;
        op.tree = gather_tree(0, hierarchy->node.size);
        op.second_pass = step_release_result;
    }
    return shm_op_run(&op);
}

/* Of the current piece of a block. */
static size_t offset_in(const struct shm_op *op, int member)
{
    return member * op->size + op->done;
}

static bool step_allgather(struct shm_op *op)
{
    struct shm_region *region = op->region;
    size_t length = shm_op_length(op);
    if (!op->posted) {
        struct flag_reservation reserved = shm_region_reserve(region, CELLS_REDUCE, length);
        if (!reserved.data)
            return false;
        payload_read(&op->input, op->done, reserved.data, length);
        shm_op_post(op, reserved);
        payload_write(&op->output, offset_in(op, region->rank), reserved.data, length);
    }
    if (!shm_op_sees_all_flags(op))
        return false;
    for (int member = 0; member < region->size; member++)
        if (member != region->rank)
            payload_write(&op->output, offset_in(op, member),
                          shm_region_data(region, CELLS_REDUCE, member), length);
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
    const struct payload *input = &op->input;
    const struct payload *output = &op->output;
    size_t offset = offset_in(op, op->region->rank);
    if (input->base == output->base && input->type == output->type)
        return;
    if (!input->type) {
        payload_write(output, offset, input->base + offset, length);
        return;
    }
    char bounce[2048];
    for (size_t done = 0, step; done < length; done += step) {
        step = length - done < sizeof bounce ? length - done : sizeof bounce;
        payload_read(input, offset + done, bounce, step);
        payload_write(output, offset + done, bounce, step);
    }
}

static bool step_alltoall(struct shm_op *op)
{
    struct shm_region *region = op->region;
    size_t length = shm_op_length(op);
    if (!op->posted) {
        struct flag_reservation reserved =
            shm_region_reserve(region, CELLS_REDUCE, (region->size - 1) * length);
        if (!reserved.data)
            return false;
        for (int member = 0; member < region->size; member++)
            if (member != region->rank)
                payload_read(&op->input, offset_in(op, member),
                             reserved.data + part_for(member, region->rank, length), length);
        shm_op_post(op, reserved);
        copy_own_piece(op, length);
    }
    if (!shm_op_sees_all_flags(op))
        return false;
    for (int member = 0; member < region->size; member++) {
        if (member == region->rank)
            continue;
        const char *flag = shm_region_data(region, CELLS_REDUCE, member);
        payload_write(&op->output, offset_in(op, member),
                      flag + part_for(region->rank, member, length), length);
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
    if (block_size * parts > FLAG_INLINE_SIZE)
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
    op.input = *own;
    op.output = blocks_range(all, 0, hierarchy->node.size);
    return shm_op_run(&op);
}

bool shm_alltoall(struct schedule *schedule, struct hierarchy *hierarchy,
                  const struct peer_blocks *out, const struct peer_blocks *in)
{
    struct shm_op op;
    if (!begin(&op, schedule, hierarchy, step_alltoall, blocks_size(in), hierarchy->node.size - 1))
        return false;
    op.input = blocks_range(out, 0, hierarchy->node.size);
    op.output = blocks_range(in, 0, hierarchy->node.size);
    return shm_op_run(&op);
}
