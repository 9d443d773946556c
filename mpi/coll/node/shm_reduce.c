/* Reductions on a shared region. Operands are read where they were posted, which saves a copy. */
#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"

#include <sys/param.h>

enum {
    /* Beyond these sizes it pays to divide the work of an allreduce. */
    FLAT_TOTAL_MAX = 8192,
    CHEAP_FLAT_TOTAL_MAX = 65536, /* where a second round costs more, or saves less */
    TREE_SIZE_MAX = 4096,
};

static void combine_staged(const struct shm_op *op, const char *left, const char *right, char *out,
                           size_t length)
{
    const struct reduction *reduction = op->reduction;
    void *const *operands = op->staging->operands;
    datatype_unpack(reduction->type, operands[0], 0, left, length);
    datatype_unpack(reduction->type, operands[1], 0, right, length);
    op_apply(reduction->op, operands[0], operands[1], (MPI_Count)length / reduction->type->size,
             reduction->type);
    datatype_pack(reduction->type, operands[1], 0, out, length);
}

/* OUT = LEFT op RIGHT, on the packed form. OUT is LEFT only where reduction_keeps_left says so. */
static void combine(const struct shm_op *op, const char *left, const char *right, char *out,
                    size_t length)
{
    if (length == 0)
        return;
    if (UNLIKELY(op->staging)) {
        combine_staged(op, left, right, out, length);
        return;
    }
    const struct reduction *reduction = op->reduction;
    MPI_Aint shift = -reduction->type->true_lb;
    reduction_combine(reduction, address_add(left, shift), address_add(right, shift),
                      address_add(out, shift), (MPI_Count)length / reduction->type->size);
}

static char *at_piece(const struct shm_op *op, const struct payload *payload)
{
    return address_add(payload->base, (MPI_Aint)op->done);
}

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
    struct flag_reservation reserved = {.data = at_piece(op, &op->output)};
    if (vertex > 0 && !(reserved = shm_region_reserve(region, CELLS_REDUCE, length)).data)
        return false;
    const char *sum = at_piece(op, &op->input);
    for (int index = 0; index < op->flags_seen; index++) {
        const char *operand = shm_region_data(region, CELLS_REDUCE, child_of(op, vertex, index));
        combine(op, operand, sum, reserved.data, length);
        sum = reserved.data;
    }
    if (op->flags_seen == 0)
        payload_read(&op->input, op->done, reserved.data, length);
    if (vertex > 0)
        shm_op_post(op, reserved);
    op->done += length;
    return true;
}

/* A part of the piece that one member folds, and where it has its own operand. */
struct operands {
    size_t start;
    size_t length;
    const char *own; /* NULL: on the shared region, as the others are */
};

static const char *operand_at(const struct shm_op *op, const struct operands *operands, int member)
{
    if (member == op->region->rank && operands->own)
        return operands->own + operands->start;
    return shm_region_data(op->region, CELLS_REDUCE, member) + operands->start;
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
    combine(op, left, right, out, operands->length);
    return out;
}

static inline void fold_all(const struct shm_op *op, struct operands operands, char *out)
{
    int size = op->team->size;
    if (size == 2)
        combine(op, operand_at(op, &operands, 0), operand_at(op, &operands, 1), out,
                operands.length);
    else
        fold_vranks(op, &operands, 0, doubling_size(size), out, op->partial_sums);
}

/* Every member folds everything. */
static bool step_flat(struct shm_op *op)
{
    size_t length = shm_op_length(op);
    if (!op->posted) {
        struct flag_reservation reserved = shm_region_reserve(op->region, CELLS_REDUCE, length);
        if (!reserved.data)
            return false;
        payload_read(&op->input, op->done, reserved.data, length);
        shm_op_post(op, reserved);
    }
    if (!shm_op_sees_all_flags(op))
        return false;
    const char *own = at_piece(op, &op->input);
    char *result = at_piece(op, &op->output);
    fold_all(op, (struct operands){0, length, own != result ? own : NULL}, result);
    op->done += length;
    return true;
}

/* The part of a piece that one member folds. */
struct slice {
    size_t start;
    size_t length;
    /* Whose cell it is folded in. Writing to lines that have just been read costs less than to any
     * others. A user's function overwrites its right operand, so then it is the last member. */
    int holder;
};

static struct slice slice_of(const struct shm_op *op, int member)
{
    const struct team *team = op->team;
    size_t unit = op->reduction->type->size;
    size_t count = shm_op_length(op) / unit;
    size_t start = count * member / team->size * unit;
    size_t end = count * (member + 1) / team->size * unit;
    bool anywhere = reduction_keeps_left(op->reduction);
    return (struct slice){start, end - start,
                          anywhere ? team_shift(team, member, 1) : team->size - 1};
}

static bool post_slices(struct shm_op *op, struct slice own)
{
    struct flag_reservation reserved =
        shm_region_reserve(op->region, CELLS_REDUCE, shm_region_cell_size(CELLS_REDUCE));
    if (!reserved.data)
        return false;
    size_t resume = own.start + own.length;
    payload_read(&op->input, op->done, reserved.data, own.start);
    payload_read(&op->input, op->done + resume, reserved.data + resume, shm_op_length(op) - resume);
    shm_op_post(op, reserved);
    return true;
}

static shm_op_step step_share_slices;

/* The first round for a piece: each member folds one slice of it. */
static bool step_fold_slice(struct shm_op *op)
{
    const struct shm_region *region = op->region;
    struct slice own = slice_of(op, region->rank);
    if ((!op->posted && !post_slices(op, own)) || !shm_op_sees_all_flags(op))
        return false;
    op->step = step_share_slices;
    if (shm_region_size_at(region, own.holder) != op->size)
        return true;
    fold_all(op, (struct operands){own.start, own.length, at_piece(op, &op->input)},
             shm_region_data(region, CELLS_REDUCE, own.holder) + own.start);
    return true;
}

/* The second round: all copy the results out of the same cells. */
static bool step_share_slices(struct shm_op *op)
{
    struct shm_region *region = op->region;
    if (!op->posted) {
        struct flag_reservation reserved = shm_region_reserve_same_cell(region, CELLS_REDUCE);
        if (!reserved.data)
            return false;
        shm_op_post(op, reserved);
    }
    if (!shm_op_sees_all_flags(op))
        return false;
    for (int turn = 0; turn < region->size; turn++) {
        struct slice slice = slice_of(op, team_shift(op->team, region->rank, turn));
        payload_write(&op->output, op->done + slice.start,
                      shm_region_data(region, CELLS_REDUCE, slice.holder) + slice.start,
                      slice.length);
    }
    op->done += shm_op_length(op);
    op->step = step_fold_slice;
    return true;
}

static void stage(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    MPI_Count count = (MPI_Count)shm_op_length(op) / op->reduction->type->size;
    struct staging *staging = schedule_allocate(schedule, sizeof *staging);
    staging->input = op->input;
    staging->output = op->output;
    for (int i = 0; i < 2; i++)
        staging->operands[i] = reduction_scratch(schedule, op->reduction, count);
    op->input = op->output = schedule_scratch(schedule, op->size);
    op->staging = staging;
}

static void allocate_partial_sums(struct shm_op *op)
{
    size_t members = op->team->size;
    size_t length = shm_op_length(op);
    if (op->step == step_fold_slice)
        length = length / members + op->reduction->type->size;
    size_t levels = __builtin_ctz(doubling_size(op->team->size));
    op->partial_sums = schedule_allocate(op->schedule, 2 * levels * roundup(length, CACHE_LINE));
}

static bool run(struct shm_op *op, const struct vectors *vectors, bool gets_result)
{
    size_t unit = vectors->reduction->type->size;
    if (op->size > FLAG_INLINE_SIZE) {
        size_t piece = shm_region_cell_size(CELLS_REDUCE);
        if (op->step == step_gather)
            piece = shm_op_pipeline_piece(op->size, piece);
        op->piece = piece > unit ? piece / unit * unit : unit;
    }
    op->reduction = vectors->reduction;
    op->input = vectors_payload(vectors, vectors->in);
    if (gets_result)
        op->output = vectors_payload(vectors, vectors->out);
    if (op->input.type)
        stage(op);
    if (op->team->size > 2 && op->step != step_gather)
        allocate_partial_sums(op);
    return shm_op_run(op);
}

bool shm_reduce(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct vectors *vectors, int root)
{
    struct shm_op op;
    size_t size = vectors_size(vectors);
    /* A tree of whole messages is so slow for a large vector that a shared region pays at once. */
    if (hierarchy->node.size > 2 && size > (size_t)cvars.reduce_short_size)
        hierarchy->eligible_calls[schedule_is_blocking(schedule)] = cvars.shm_region_threshold;
    if (!shm_op_begin(&op, schedule, hierarchy, step_gather, size))
        return false;
    op.root = root;
    op.tree = gather_tree(op.size, hierarchy->node.size);
    return run(&op, vectors, hierarchy->node.rank == root);
}

static shm_op_step *choose_allreduce(const struct hierarchy *hierarchy,
                                     const struct vectors *vectors)
{
    size_t size = vectors_size(vectors);
    bool is_cheap = node->crowded || hierarchy->node.size == 2;
    size_t flat_total = is_cheap ? CHEAP_FLAT_TOTAL_MAX : FLAT_TOTAL_MAX;
    if (shm_op_is_flat(hierarchy))
        return size * hierarchy->node.size <= flat_total ? step_flat : step_fold_slice;
    if (size <= TREE_SIZE_MAX && vectors->reduction->op->commutative)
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
    struct shm_op op;
    if (!shm_op_begin(&op, schedule, hierarchy, choose_allreduce(hierarchy, vectors),
                      vectors_size(vectors)))
        return false;
    if (op.step == step_gather) {
        op.tree = gather_tree(op.size, hierarchy->node.size);
        op.second_pass = step_release_result;
    }
    return run(&op, vectors, true);
}
