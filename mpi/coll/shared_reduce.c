/* Reductions on a board. The operation reads the notes where they lie, which saves a copy. */
#include "mpi/coll/errand.h"
#include "mpi/coll/plans.h"
#include "mpi/coll/shared.h"

enum {
    /* Beyond these sizes it pays to divide the work of an allreduce. */
    FLAT_TOTAL_MAX = 8192,
    CHEAP_FLAT_TOTAL_MAX = 65536, /* where a second round costs more, or saves less */
    TREE_SIZE_MAX = 4096,
};

static void combine_staged(const struct errand *errand, const char *left, const char *right,
                           char *out, size_t length)
{
    const struct reduction *reduction = errand->reduction;
    void *const *operands = errand->staging->operands;
    datatype_unpack(reduction->type, operands[0], 0, left, length);
    datatype_unpack(reduction->type, operands[1], 0, right, length);
    op_apply(reduction->op, operands[0], operands[1], (MPI_Count)length / reduction->type->size,
             reduction->type);
    datatype_pack(reduction->type, operands[1], 0, out, length);
}

/* OUT = LEFT op RIGHT, on the packed form. OUT is LEFT only where reduction_keeps_left says so. */
static void combine(const struct errand *errand, const char *left, const char *right, char *out,
                    size_t length)
{
    if (length == 0)
        return;
    if (UNLIKELY(errand->staging)) {
        combine_staged(errand, left, right, out, length);
        return;
    }
    const struct reduction *reduction = errand->reduction;
    MPI_Aint shift = -reduction->type->true_lb;
    reduction_combine(reduction, address_add(left, shift), address_add(right, shift),
                      address_add(out, shift), (MPI_Count)length / reduction->type->size);
}

static char *at_piece(const struct errand *errand, const struct payload *payload)
{
    return address_add(payload->base, (MPI_Aint)errand->done);
}

/* A place, or -1 after the last. */
static inline int child_of(const struct errand *errand, int vertex, int index)
{
    int child = tree_child(&errand->tree, vertex, index);
    return child < 0 ? -1 : team_shift(errand->team, child, errand->root);
}

bool play_gather(struct errand *errand)
{
    struct board *board = errand->board;
    int vertex = team_shift(errand->team, board->place, -errand->root);
    for (int child; (child = child_of(errand, vertex, errand->heard)) >= 0; errand->heard++)
        if (!errand_hears(errand, child))
            return false;

    size_t length = errand_length(errand);
    struct draft draft = {.data = at_piece(errand, &errand->taken)};
    if (vertex > 0 && !(draft = board_draft(board, CELLS_REDUCE, length)).data)
        return false;
    const char *sum = at_piece(errand, &errand->given);
    for (int index = 0; index < errand->heard; index++) {
        const char *operand = board_data(board, CELLS_REDUCE, child_of(errand, vertex, index));
        combine(errand, operand, sum, draft.data, length);
        sum = draft.data;
    }
    if (errand->heard == 0)
        payload_read(&errand->given, errand->done, draft.data, length);
    if (vertex > 0)
        errand_post(errand, draft);
    errand->done += length;
    return true;
}

/* A part of the piece that one member folds, and where it has its own operand. */
struct operands {
    size_t start;
    size_t length;
    const char *own; /* NULL: on the board, as the others are */
};

static const char *operand_at(const struct errand *errand, const struct operands *operands,
                              int place)
{
    if (place == errand->board->place && operands->own)
        return operands->own + operands->start;
    return board_data(errand->board, CELLS_REDUCE, place) + operands->start;
}

static size_t partial_sum_size(size_t length)
{
    return (length + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* Combines what COUNT seats from FIRST on stand for, and returns where that is: in OUT, unless it
 * is a single operand. Only the last step writes to OUT. Those before use the memory from SPARE on.
 */
static const char *fold_seats(const struct errand *errand, const struct operands *operands,
                              int first, int count, char *out, char *spare)
{
    const char *left;
    const char *right;
    if (count > 1) {
        char *next = spare + partial_sum_size(operands->length);
        char *rest = next + partial_sum_size(operands->length);
        right = fold_seats(errand, operands, first + count / 2, count / 2, spare, next);
        left = fold_seats(errand, operands, first, count / 2, next, rest);
    } else {
        int place = butterfly_first_place(errand->team->size, first);
        left = operand_at(errand, operands, place);
        if (butterfly_first_place(errand->team->size, first + 1) == place + 1)
            return left;
        right = operand_at(errand, operands, place + 1);
    }
    combine(errand, left, right, out, operands->length);
    return out;
}

static inline void fold_all(const struct errand *errand, struct operands operands, char *out)
{
    int size = errand->team->size;
    if (size == 2)
        combine(errand, operand_at(errand, &operands, 0), operand_at(errand, &operands, 1), out,
                operands.length);
    else
        fold_seats(errand, &operands, 0, butterfly_seat_count(size), out, errand->partial_sums);
}

/* Every member folds everything. */
static bool play_flat(struct errand *errand)
{
    size_t length = errand_length(errand);
    if (!errand->posted) {
        struct draft draft = board_draft(errand->board, CELLS_REDUCE, length);
        if (!draft.data)
            return false;
        payload_read(&errand->given, errand->done, draft.data, length);
        errand_post(errand, draft);
    }
    if (!errand_hears_all(errand))
        return false;
    const char *own = at_piece(errand, &errand->given);
    char *result = at_piece(errand, &errand->taken);
    fold_all(errand, (struct operands){0, length, own != result ? own : NULL}, result);
    errand->done += length;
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

static struct slice slice_of(const struct errand *errand, int place)
{
    const struct team *team = errand->team;
    size_t unit = errand->reduction->type->size;
    size_t count = errand_length(errand) / unit;
    size_t start = count * place / team->size * unit;
    size_t end = count * (place + 1) / team->size * unit;
    bool anywhere = reduction_keeps_left(errand->reduction);
    return (struct slice){start, end - start,
                          anywhere ? team_shift(team, place, 1) : team->size - 1};
}

static bool post_slices(struct errand *errand, struct slice own)
{
    struct draft draft = board_draft(errand->board, CELLS_REDUCE, board_cell_size(CELLS_REDUCE));
    if (!draft.data)
        return false;
    size_t resume = own.start + own.length;
    payload_read(&errand->given, errand->done, draft.data, own.start);
    payload_read(&errand->given, errand->done + resume, draft.data + resume,
                 errand_length(errand) - resume);
    errand_post(errand, draft);
    return true;
}

static errand_play play_share_slices;

/* Each member folds one slice of the piece, */
static bool play_fold_slice(struct errand *errand)
{
    const struct board *board = errand->board;
    struct slice own = slice_of(errand, board->place);
    if ((!errand->posted && !post_slices(errand, own)) || !errand_hears_all(errand))
        return false;
    errand->play = play_share_slices;
    if (board_size_at(board, own.holder) != errand->size)
        return true;
    fold_all(errand, (struct operands){own.start, own.length, at_piece(errand, &errand->given)},
             board_data(board, CELLS_REDUCE, own.holder) + own.start);
    return true;
}

/* and in the next round all copy the results out of the same cells. */
static bool play_share_slices(struct errand *errand)
{
    struct board *board = errand->board;
    if (!errand->posted) {
        struct draft draft = board_draft_again(board, CELLS_REDUCE);
        if (!draft.data)
            return false;
        errand_post(errand, draft);
    }
    if (!errand_hears_all(errand))
        return false;
    for (int turn = 0; turn < board->size; turn++) {
        struct slice slice = slice_of(errand, team_shift(errand->team, board->place, turn));
        payload_write(&errand->taken, errand->done + slice.start,
                      board_data(board, CELLS_REDUCE, slice.holder) + slice.start, slice.length);
    }
    errand->done += errand_length(errand);
    errand->play = play_fold_slice;
    return true;
}

static void stage(struct errand *errand)
{
    struct schedule *schedule = errand->schedule;
    MPI_Count count = (MPI_Count)errand_length(errand) / errand->reduction->type->size;
    struct staging *staging = schedule_allocate(schedule, sizeof *staging);
    staging->given = errand->given;
    staging->taken = errand->taken;
    for (int i = 0; i < 2; i++)
        staging->operands[i] = reduction_scratch(schedule, errand->reduction, count);
    errand->given = errand->taken = schedule_scratch(schedule, errand->size);
    errand->staging = staging;
}

static void allocate_partial_sums(struct errand *errand)
{
    size_t members = errand->team->size;
    size_t length = errand_length(errand);
    if (errand->play == play_fold_slice)
        length = length / members + errand->reduction->type->size;
    size_t levels = __builtin_ctz(butterfly_seat_count(errand->team->size));
    errand->partial_sums =
        schedule_allocate(errand->schedule, 2 * levels * partial_sum_size(length));
}

static bool run(struct errand *errand, const struct vectors *vectors, bool gets_result)
{
    size_t unit = vectors->reduction->type->size;
    if (errand->size > NOTE_ROOM) {
        size_t piece = board_cell_size(CELLS_REDUCE);
        if (errand->play == play_gather)
            piece = errand_pipeline_piece(errand->size, piece);
        errand->piece = piece > unit ? piece / unit * unit : unit;
    }
    errand->reduction = vectors->reduction;
    errand->given = vectors_payload(vectors, vectors->in);
    if (gets_result)
        errand->taken = vectors_payload(vectors, vectors->out);
    if (errand->given.type)
        stage(errand);
    if (errand->team->size > 2 && errand->play != play_gather)
        allocate_partial_sums(errand);
    return errand_run(errand);
}

bool shared_reduce(struct schedule *schedule, struct collectives *layout,
                   const struct vectors *vectors, int root)
{
    struct errand errand;
    size_t size = vectors_size(vectors);
    /* A tree of whole messages is so slow for a large vector that a board pays at once. */
    if (layout->node.size > 2 && size > (size_t)cvars.reduce_short_size)
        layout->chances[schedule_is_blocking(schedule)] = cvars.board_threshold;
    if (!errand_begin(&errand, schedule, layout, play_gather, size))
        return false;
    errand.root = root;
    errand.tree = gather_tree(errand.size, layout->node.size);
    return run(&errand, vectors, layout->node.place == root);
}

static errand_play *choose_allreduce(const struct collectives *layout,
                                     const struct vectors *vectors)
{
    size_t size = vectors_size(vectors);
    bool is_cheap = node->crowded || layout->node.size == 2;
    size_t flat_total = is_cheap ? CHEAP_FLAT_TOTAL_MAX : FLAT_TOTAL_MAX;
    if (errand_goes_flat(layout))
        return size * layout->node.size <= flat_total ? play_flat : play_fold_slice;
    if (size <= TREE_SIZE_MAX && vectors->reduction->op->commutative)
        return play_gather;
    return play_fold_slice;
}

bool shared_allreduce_uses_tree(const struct collectives *layout, const struct vectors *vectors)
{
    return choose_allreduce(layout, vectors) == play_gather;
}

bool shared_allreduce(struct schedule *schedule, struct collectives *layout,
                      const struct vectors *vectors)
{
    struct errand errand;
    if (!errand_begin(&errand, schedule, layout, choose_allreduce(layout, vectors),
                      vectors_size(vectors)))
        return false;
    if (errand.play == play_gather) {
        errand.tree = gather_tree(errand.size, layout->node.size);
        errand.sequel = play_release_result;
    }
    return run(&errand, vectors, true);
}
