/* Reductions on a shared region. Operands are read where they were posted, which saves a copy. */
#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"

enum {
    /* Beyond these sizes it pays to divide the work of an allreduce. */
    FLAT_TOTAL_MAX = 8192,
    CHEAP_FLAT_TOTAL_MAX = 65536, /* where a second round costs more, or saves less */
    TREE_SIZE_MAX = 4096,
    SHORT_SLICES_MAX = 128, /* into which a vector of up to that size is worth cutting */
    /* With many members a piece of each part is short, and a long part goes as a message. */
    LONG_PIECE_MIN = 4096,
    SHORT_PIECES_MAX = 16,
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

/* A copy overwrites whole lines without fetching them from the core that read them last, which a
 * reduction's stores do not. So a long sum is made in memory of our own. */
static char *place_to_fold(const struct shm_op *op, struct flag_reservation reserved)
{
    return op->partial_sums ? op->partial_sums : reserved.data;
}

static void prepare_place_to_fold(struct shm_op *op)
{
    if (op->team->size > 2 && !node->crowded && op->piece >= LONG_PIECE_MIN)
        op->partial_sums = schedule_allocate(op->schedule, op->piece);
}

static void post_sum(struct shm_op *op, struct flag_reservation reserved, const char *sum)
{
    if (sum != reserved.data && op->size > 0)
        memcpy(reserved.data, sum, shm_op_length(op));
    shm_op_post(op, reserved, op->size);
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
    const char *sum = at_piece(op, &op->input);
    char *out = vertex > 0 ? place_to_fold(op, reserved) : at_piece(op, &op->output);
    for (int index = 0; index < op->flags_seen; index++) {
        const char *operand = shm_region_read(region, CELLS_REDUCE, child_of(op, vertex, index));
        combine(op, operand, sum, out, length);
        sum = out;
    }
    if (vertex > 0)
        post_sum(op, reserved, sum);
    op->done += length;
    return true;
}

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
    combine(op, left, right, out, operands->length);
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
    combine(op, left, operand_at(op, &operands, 1), out, operands.length);
}

/* Every member folds everything. */
static bool step_flat(struct shm_op *op)
{
    if (!shm_op_post_input(op, CELLS_REDUCE, ALL_MEMBERS) || !shm_op_sees_all_flags(op))
        return false;
    size_t length = shm_op_length(op);
    fold_all(op, (struct operands){0, length, at_piece(op, &op->input)}, at_piece(op, &op->output));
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
    return (struct operands){start, end - start, at_piece(op, &op->input)};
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
    fold_all(op, own, at_piece(op, &op->output) + own.start);
    op->step = step_share_slices;
    return true;
}

/* The second round: all post their slices of the result, each at its place in the piece. */
static bool step_share_slices(struct shm_op *op)
{
    struct shm_region *region = op->region;
    char *result = at_piece(op, &op->output);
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
    char *own = address_add(at_piece(op, &op->input), (MPI_Aint)op->part_starts[region->rank]);
    char *result = at_piece(op, &op->output);
    /* In place, our part may overlap the place where it belongs. */
    char *sum = op->input.base == op->output.base ? own : result;
    for (int poster; (poster = shm_op_next_poster(op)) >= 0;) {
        int index = op->flags_seen - 1;
        const char *operand = shm_region_read(region, CELLS_REDUCE, poster);
        combine(op, operand + index * shm_op_length(op), index == 0 ? own : sum, sum, length);
    }
    if (!shm_op_has_seen_all(op))
        return false;
    if (sum != result && length > 0)
        memmove(result, sum, length);
    op->done += shm_op_length(op);
    return true;
}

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

    char *result = at_piece(op, &op->output);
    const char *before = rank > 0 ? shm_region_read(region, CELLS_REDUCE, rank - 1) : NULL;
    const char *sum = at_piece(op, &op->input);
    if (before && (passes_on || !is_exclusive)) {
        char *out = is_exclusive ? place_to_fold(op, reserved) : result;
        combine(op, before, sum, out, length);
        sum = out;
    }
    if (passes_on)
        post_sum(op, reserved, sum);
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

static void stage(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    MPI_Count count = (MPI_Count)shm_op_length(op) / op->reduction->type->size;
    struct staging *staging = schedule_allocate(schedule, sizeof *staging);
    staging->input = op->input;
    staging->output = op->output;
    for (int i = 0; i < 2; i++)
        staging->operands[i] = reduction_scratch(schedule, op->reduction, count);
    op->input = op->output = schedule_scratch(schedule, op->input.size);
    op->staging = staging;
}

/* Cuts the vector into pieces of whole elements, of up to LIMIT bytes if one fits in that. */
static void prepare(struct shm_op *op, const struct vectors *vectors, size_t limit,
                    MPI_Count result_count)
{
    struct datatype *type = vectors->reduction->type;
    size_t unit = type->size;
    if (op->size > limit)
        op->piece = limit > unit ? limit / unit * unit : unit;
    op->reduction = vectors->reduction;
    op->input = vectors_payload(vectors, vectors->in);
    op->output = payload_of(vectors->out, result_count, type);
    if (op->input.type)
        stage(op);
}

/* LENGTH is that of the longest operand. */
static void allocate_partial_sums(struct shm_op *op, size_t length)
{
    size_t levels = __builtin_ctz(doubling_size(op->team->size));
    op->partial_sums = schedule_allocate(op->schedule, 2 * levels * roundup(length, CACHE_LINE));
}

static size_t cell_size(const struct shm_op *op)
{
    return op->region->cells[CELLS_REDUCE].size;
}

bool shm_reduce(struct schedule *schedule, struct hierarchy *hierarchy,
                const struct vectors *vectors, int root)
{
    const struct team *team = &hierarchy->node;
    size_t size = vectors_size(vectors);
    /* A tree of whole messages is very slow for a large vector. */
    if (team->size > 2 && size > (size_t)cvars.reduce_short_size)
        shm_region_hasten(schedule, hierarchy);
    struct shm_op *op = shm_op_begin(schedule, hierarchy, step_gather, size);
    if (!op)
        return false;
    op->root = root;
    op->tree = gather_tree(size, team->size);
    prepare(op, vectors, shm_op_pipeline_piece(size, cell_size(op)),
            team->rank == root ? vectors->count : 0);
    prepare_place_to_fold(op);
    return shm_op_run(op);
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
    if (vectors_size(vectors) > (size_t)cvars.reduce_short_size)
        shm_region_hasten(schedule, hierarchy);
    struct shm_op *op = shm_op_begin(schedule, hierarchy, choose_allreduce(hierarchy, vectors),
                                     vectors_size(vectors));
    if (!op)
        return false;
    prepare(op, vectors, cell_size(op), vectors->count);
    if (op->step == step_gather) {
        op->tree = gather_tree(op->size, team->size);
        op->second_pass = step_release_result;
    } else if (team->size > 2 || !reduction_keeps_left(op->reduction)) {
        size_t slice = op->piece / team->size + op->reduction->type->size;
        allocate_partial_sums(op, op->step == step_flat ? op->piece : slice);
    }
    return shm_op_run(op);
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
    prepare(op, vectors, limit, counts.items ? numbers_at(counts, team->rank) : each);
    return shm_op_run(op);
}

bool shm_scan(struct schedule *schedule, struct hierarchy *hierarchy, const struct vectors *vectors,
              bool is_exclusive)
{
    const struct team *team = &hierarchy->node;
    size_t size = vectors_size(vectors);
    if (size > (size_t)cvars.reduce_short_size)
        shm_region_hasten(schedule, hierarchy);
    struct shm_op *op =
        shm_op_begin(schedule, hierarchy, is_exclusive ? step_exscan : step_scan, size);
    if (!op)
        return false;
    /* The pipeline has a stage for each member. */
    prepare(op, vectors, shm_op_pipeline_piece(size / (team->size - 1), cell_size(op)),
            is_exclusive && team->rank == 0 ? 0 : vectors->count);
    if (is_exclusive)
        prepare_place_to_fold(op);
    return shm_op_run(op);
}
