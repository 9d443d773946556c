/* Barrier, allgather and alltoall on a shared region: every member reads the flag of every other.
 * So all learn how much the others have to post, and go on for as many rounds as the most takes.
 * In a gather only the root reads, so there is just one round. */
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"

static bool step_barrier(struct shm_op *op)
{
    return shm_op_post_input(op, CELLS_REDUCE, ALL_MEMBERS) && shm_op_sees_all_flags(op);
}

bool shm_barrier(struct schedule *schedule, struct hierarchy *hierarchy)
{
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step_barrier, 0);
    if (!op)
        return false;
    if (!shm_op_is_flat(hierarchy)) {
        op->step = step_gather;
        op->tree = gather_tree(0, hierarchy->node.size);
        op->second_pass = step_release_result;
    }
    return shm_op_run(op);
}

/* Where a block lies in all that a member posts, round after round. */
struct stream_range {
    size_t start;
    size_t end;
};

/* The part of RANGE that this round moves, which may be empty. */
static struct stream_range clip(const struct shm_op *op, struct stream_range range)
{
    return (struct stream_range){MAX(range.start, op->done), MIN(range.end, op->done + op->piece)};
}

/* DATA is what POSTER has posted in this round. */
static inline void receive_block(struct shm_op *op, int poster, const char *data,
                                 struct stream_range range)
{
    struct payload block = blocks_at(op->in, poster);
    if (UNLIKELY(range.end - range.start > block.size)) {
        schedule_mismatch(op->schedule, poster, range.end - range.start, block.size);
        range.end = range.start + block.size;
    }
    struct stream_range part = clip(op, range);
    if (part.start < part.end)
        shm_op_deliver(&block, part.start - range.start, data + (part.start - op->done),
                       part.end - part.start, block.size * op->region->size);
}

/* Our own block is copied while the others' flags are on their way. */
static void copy_own_block(const struct shm_op *op, struct payload own)
{
    struct payload place = blocks_at(op->in, op->region->rank);
    if (UNLIKELY(own.size > place.size))
        schedule_mismatch(op->schedule, op->region->rank, own.size, place.size);
    if (own.base != place.base || own.type != place.type)
        payload_copy(&place, &own);
}

/* Of an allgather. The piece that we have just posted is still in the cache. */
static void copy_own_piece(struct shm_op *op)
{
    const struct payload *own = &op->input;
    int rank = op->region->rank;
    if (!own->type && own->size > op->piece && own->base != blocks_at(op->in, rank).base)
        receive_block(op, rank, shm_op_piece_of(op, own), (struct stream_range){0, own->size});
    else if (op->done == 0)
        copy_own_block(op, *own);
}

static bool end_round(struct shm_op *op)
{
    if (!shm_op_has_seen_all(op))
        return false;
    op->done += shm_op_length(op);
    return true;
}

/* In a gather, a block that is too long for a cell follows its flag as a message. The sender's size
 * alone decides that, so a root that expects another size still finds the block. */
static bool follows_flag(const struct shm_op *op, size_t size)
{
    return size > shm_op_cell_size(op);
}

/* Posts our size, and no data. False if there is no room yet. */
static bool post_size(struct shm_op *op, int reader)
{
    struct flag_reservation reserved = shm_region_reserve(op->region, CELLS_REDUCE, 0, reader);
    if (reserved.data)
        shm_op_post(op, reserved, op->input.size);
    return reserved.data != NULL;
}

static bool post_for_root(struct shm_op *op)
{
    if (!follows_flag(op, op->input.size))
        return shm_op_post_input(op, CELLS_REDUCE, op->root);
    if (!post_size(op, op->root))
        return false;
    if (!op->is_repeat)
        schedule_send(op->schedule, op->team, op->root, op->input);
    return true;
}

static void take_from_poster(struct shm_op *op, int poster)
{
    size_t size = shm_region_size_at(op->region, poster);
    if (!follows_flag(op, size))
        receive_block(op, poster, shm_region_read(op->region, CELLS_REDUCE, poster),
                      (struct stream_range){0, size});
    else if (!op->is_repeat)
        schedule_receive(op->schedule, op->team, poster, blocks_at(op->in, poster));
}

static bool step_gather_blocks(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (region->rank != op->root)
        return post_for_root(op);
    for (; op->flags_seen < region->size - 1; op->flags_seen++) {
        int poster = team_shift(op->team, op->root, -1 - op->flags_seen);
        if (!shm_op_sees_flag(op, poster))
            return false;
        take_from_poster(op, poster);
    }
    op->done = op->size;
    return true;
}

static bool step_allgather(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (!op->posted) {
        if (!shm_op_post_input(op, CELLS_REDUCE, ALL_MEMBERS))
            return false;
        copy_own_piece(op);
    }
    for (int poster; (poster = shm_op_next_poster(op)) >= 0;)
        receive_block(op, poster, shm_region_read(region, CELLS_REDUCE, poster),
                      (struct stream_range){0, shm_region_size_at(region, poster)});
    return end_round(op);
}

/* In an alltoall, a member posts its blocks one after the other, beginning with that for the next
 * member. If their sizes vary, a directory with the end of each comes first. */
static size_t directory_size(const struct peer_blocks *blocks, int member_count)
{
    bool is_needed = blocks->kind != BLOCKS_REGULAR && member_count > 2;
    return is_needed ? (member_count - 1) * sizeof(size_t) : 0;
}

static bool post_blocks(struct shm_op *op)
{
    struct shm_region *region = op->region;
    struct flag_reservation reserved =
        shm_region_reserve(region, CELLS_REDUCE, shm_op_length_of(op, op->input.size), ALL_MEMBERS);
    if (!reserved.data)
        return false;
    struct stream_range range = {.end = directory_size(op->in, region->size)};
    for (int index = 0; index < region->size - 1; index++) {
        struct payload block = blocks_at(op->out, team_shift(op->team, region->rank, index + 1));
        range = (struct stream_range){range.end, range.end + block.size};
        if (op->ranges && op->done == 0)
            ((size_t *)reserved.data)[index] = range.end;
        struct stream_range part = clip(op, range);
        if (part.start < part.end)
            payload_read(&block, part.start - range.start, reserved.data + (part.start - op->done),
                         part.end - part.start);
    }
    shm_op_post(op, reserved, op->input.size);
    return true;
}

static struct stream_range find_our_block(const struct shm_op *op, int poster, const char *data)
{
    const struct shm_region *region = op->region;
    size_t total = shm_region_size_at(region, poster);
    if (region->size == 2)
        return (struct stream_range){0, total};
    int index = team_shift(op->team, region->rank, -poster) - 1;
    if (!op->ranges) {
        size_t size = total / (region->size - 1);
        return (struct stream_range){index * size, (index + 1) * size};
    }
    if (op->done == 0) {
        const size_t *ends = (const size_t *)data;
        size_t start = index > 0 ? ends[index - 1] : directory_size(op->in, region->size);
        op->ranges[poster] = (struct stream_range){start, ends[index]};
    }
    return op->ranges[poster];
}

static bool step_alltoall(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (!op->posted) {
        if (!post_blocks(op))
            return false;
        if (op->done == 0)
            copy_own_block(op, blocks_at(op->out, region->rank));
    }
    for (int poster; (poster = shm_op_next_poster(op)) >= 0;) {
        const char *data = shm_region_read(region, CELLS_REDUCE, poster);
        receive_block(op, poster, data, find_our_block(op, poster, data));
    }
    return end_round(op);
}

static bool step_compare_sizes(struct shm_op *op)
{
    if ((!op->posted && !post_size(op, ALL_MEMBERS)) || !shm_op_sees_all_flags(op))
        return false;
    op->done = op->size;
    return true;
}

static struct shm_op *begin(struct schedule *schedule, struct hierarchy *hierarchy,
                            shm_op_step *step, const struct peer_blocks *in)
{
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step, 0);
    if (!op)
        return NULL;
    op->piece = shm_op_cell_size(op);
    op->size_rule = SIZES_VARY;
    op->in = blocks_keep(schedule, in, hierarchy->node.size);
    return op;
}

bool shm_gather(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct peer_blocks *blocks, int root)
{
    struct shm_op *op = begin(schedule, hierarchy, step_gather_blocks, blocks);
    if (!op)
        return false;
    op->root = root;
    op->input = blocks_at(blocks, 0);
    return shm_op_run(op);
}

bool shm_allgather(struct schedule *schedule, struct hierarchy *hierarchy,
                   const struct payload *own, const struct peer_blocks *all)
{
    struct shm_op *op = begin(schedule, hierarchy, step_allgather, all);
    if (!op)
        return false;
    op->input = *own;
    op->size = own->size;
    return shm_op_run(op);
}

/* In place, a block must have been posted by the time that the one for its place comes. */
static bool can_exchange_in_place(const struct peer_blocks *blocks, int member_count)
{
    return member_count == 2 ||
           (blocks->kind == BLOCKS_REGULAR &&
            blocks_size(blocks) * (member_count - 1) <= shm_region_cell_size(CELLS_REDUCE));
}

bool shm_alltoall(struct schedule *schedule, struct hierarchy *hierarchy,
                  const struct peer_blocks *out, const struct peer_blocks *in)
{
    const struct team *team = &hierarchy->node;
    size_t directory = directory_size(in, team->size);
    bool is_regular = in->kind == BLOCKS_REGULAR;
    bool needs_messages = out == in && !can_exchange_in_place(in, team->size);
    if ((needs_messages && !is_regular) ||
        (directory > 0 && directory > shm_region_cell_size(CELLS_REDUCE)))
        return false;
    if (team->size > SCHEDULE_WINDOW)
        shm_region_hasten(schedule, hierarchy);
    struct shm_op *op = begin(schedule, hierarchy, step_alltoall, in);
    if (!op)
        return false;
    op->out = out == in ? op->in : blocks_keep(schedule, out, team->size);
    op->ranges = directory ? schedule_allocate(schedule, team->size * sizeof *op->ranges) : NULL;
    op->size = directory + blocks_total_size(out, team->size) - blocks_at(out, team->rank).size;
    op->input.size = op->size;
    if (is_regular)
        op->size_rule = SIZES_MATCH;
    /* A member that was called with shorter blocks would wait for us in the region. */
    if (needs_messages) {
        op->step = step_compare_sizes;
        op->only_compares_sizes = true;
    }
    return shm_op_run(op);
}
