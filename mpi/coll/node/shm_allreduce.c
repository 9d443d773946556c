/* Allreduce on a shared region. Each member folds all of a short vector, and one slice of a long
 * one. Among many members, a short one goes up a tree and down again. */
#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_fold.h"

enum {
    /* Beyond these sizes it pays to divide the work. */
    FLAT_TOTAL_MAX = 8192,
    CHEAP_FLAT_TOTAL_MAX = 65536, /* where a second round costs more, or saves less */
    TREE_SIZE_MAX = 4096,
    SHORT_SLICES_MAX = 128, /* into which a vector of up to that size is worth cutting */
};

/* A part of the piece that one member folds, and where it has its own operand. */
struct operands {
    size_t start;
    size_t length;
    const char *own;
};

static const char *operand_at(const struct shm_op *op, const struct operands *operands, int member)
{
    if (member == op->region->rank)
        return operands->own + operands->start;
    return shm_region_read(op->region, CELLS_REDUCE, member) + operands->start;
}

/* Combines the operands of COUNT virtual ranks from FIRST on, and returns where the result is: in
 * OUT, unless it is a single operand. Only the last step writes to OUT. Those before use the memory
 * from SPARE on. */
static const char *fold_vranks(const struct shm_op *op, const struct operands *operands, int first,
                               int count, char *out, char *spare)
{
    const char *left;
    const char *right;
    if (count > 1) {
        char *next = spare + roundup(operands->length, CACHE_LINE);
        char *rest = next + roundup(operands->length, CACHE_LINE);
        right = fold_vranks(op, operands, first + count / 2, count / 2, spare, next);
        left = fold_vranks(op, operands, first, count / 2, next, rest);
    } else {
        int member = doubling_first_member(op->team->size, first);
        left = operand_at(op, operands, member);
        if (doubling_first_member(op->team->size, first + 1) == member + 1)
            return left;
        right = operand_at(op, operands, member + 1);
    }
    shm_fold_combine(op, left, right, out, operands->length);
    return out;
}

static inline void fold_all(const struct shm_op *op, struct operands operands, char *out)
{
    if (op->team->size > 2) {
        fold_vranks(op, &operands, 0, doubling_size(op->team->size), out, op->partial_sums);
        return;
    }
    const char *left = operand_at(op, &operands, 0);
    if (UNLIKELY(left == out && !reduction_keeps_left(op->reduction)))
        left = memcpy(op->partial_sums, left, operands.length);
    shm_fold_combine(op, left, operand_at(op, &operands, 1), out, operands.length);
}

/* Every member folds everything. */
static bool step_flat(struct shm_op *op)
{
    if (!shm_op_post_input(op, CELLS_REDUCE, ALL_MEMBERS) || !shm_op_sees_all_flags(op))
        return false;
    size_t length = shm_op_length(op);
    fold_all(op, (struct operands){0, length, shm_op_piece_of(op, &op->input)},
             shm_op_piece_of(op, &op->output));
    op->done += length;
    return true;
}

/* The part of a piece that one member folds. */
static struct operands slice_of(const struct shm_op *op, int member)
{
    size_t unit = op->reduction->type->size;
    size_t count = shm_op_length(op) / unit;
    size_t start = count * member / op->team->size * unit;
    size_t end = count * (member + 1) / op->team->size * unit;
    return (struct operands){start, end - start, shm_op_piece_of(op, &op->input)};
}

static struct flag_reservation reserve_piece(struct shm_op *op)
{
    return shm_region_reserve(op->region, CELLS_REDUCE, shm_op_length(op), ALL_MEMBERS);
}

static shm_op_step step_share_slices;

/* The first round for a piece: each member folds one slice of it. */
static bool step_fold_slice(struct shm_op *op)
{
    struct operands own = slice_of(op, op->region->rank);
    if (!op->posted) {
        struct flag_reservation reserved = reserve_piece(op);
        if (!reserved.data)
            return false;
        size_t resume = own.start + own.length;
        memcpy(reserved.data, own.own, own.start);
        memcpy(reserved.data + resume, own.own + resume, shm_op_length(op) - resume);
        shm_op_post(op, reserved, op->size);
    }
    if (!shm_op_sees_all_flags(op))
        return false;
    fold_all(op, own, shm_op_piece_of(op, &op->output) + own.start);
    op->step = step_share_slices;
    return true;
}

/* The second round: all post their slices of the result, each at its place in the piece. */
static bool step_share_slices(struct shm_op *op)
{
    struct shm_region *region = op->region;
    char *result = shm_op_piece_of(op, &op->output);
    if (!op->posted) {
        struct flag_reservation reserved = reserve_piece(op);
        if (!reserved.data)
            return false;
        struct operands own = slice_of(op, region->rank);
        memcpy(reserved.data + own.start, result + own.start, own.length);
        shm_op_post(op, reserved, op->size);
    }
    for (int poster; (poster = shm_op_next_poster(op)) >= 0;) {
        struct operands slice = slice_of(op, poster);
        memcpy(result + slice.start, shm_region_read(region, CELLS_REDUCE, poster) + slice.start,
               slice.length);
    }
    if (!shm_op_has_seen_all(op))
        return false;
    op->done += shm_op_length(op);
    op->step = step_fold_slice;
    return true;
}

/* LENGTH is that of the longest operand. */
static void allocate_partial_sums(struct shm_op *op, size_t length)
{
    size_t levels = __builtin_ctz(doubling_size(op->team->size));
    op->partial_sums = schedule_allocate(op->schedule, 2 * levels * roundup(length, CACHE_LINE));
}

static shm_op_step *choose_allreduce(const struct hierarchy *hierarchy,
                                     const struct vectors *vectors)
{
    size_t size = vectors_size(vectors);
    bool is_cheap = node->crowded || hierarchy->node.size == 2;
    size_t flat_total = is_cheap ? CHEAP_FLAT_TOTAL_MAX : FLAT_TOTAL_MAX;
    bool is_flat = shm_op_is_flat(hierarchy);
    if (is_flat && size * hierarchy->node.size <= flat_total)
        return step_flat;
    bool suits_tree = !is_flat || hierarchy->node.size > SHORT_SLICES_MAX;
    if (suits_tree && size <= TREE_SIZE_MAX && vectors->reduction->op->commutative)
        return step_gather;
    return step_fold_slice;
}

bool shm_allreduce_uses_tree(const struct hierarchy *hierarchy, const struct vectors *vectors)
{
    return choose_allreduce(hierarchy, vectors) == step_gather;
}

bool shm_allreduce(struct schedule *schedule, struct hierarchy *hierarchy,
                   const struct vectors *vectors)
{
    const struct team *team = &hierarchy->node;
    struct shm_op *op = shm_op_begin(schedule, hierarchy, choose_allreduce(hierarchy, vectors),
                                     vectors_size(vectors));
    shm_fold_hasten_next(schedule, hierarchy, vectors);
    if (!op)
        return false;
    shm_fold_prepare(op, vectors, shm_op_cell_size(op), vectors->count);
    if (op->step == step_gather) {
        op->tree = gather_tree(op->size, team->size);
        op->second_pass = step_release_result;
    } else if (team->size > 2 || !reduction_keeps_left(op->reduction)) {
        size_t slice = op->piece / team->size + op->reduction->type->size;
        allocate_partial_sums(op, op->step == step_flat ? op->piece : slice);
    }
    return shm_op_run(op);
}
