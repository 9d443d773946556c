/* Reductions on a board. The operation reads the notes where they lie, which saves a copy. */
#include "mpi/coll/errand.h"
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

/* OUT = LEFT op RIGHT, on the packed form. OUT is not LEFT. */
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

static void fold_all(const struct errand *errand, size_t length)
{
    const struct board *board = errand->board;
    const char *own = at_piece(errand, &errand->given);
    char *result = at_piece(errand, &errand->taken);
    const char *sum = NULL;
    for (int place = board->size - 1; place >= 0; place--) {
        bool is_at_hand = place == board->place && own != result;
        const char *operand = is_at_hand ? own : board_data(board, CELLS_REDUCE, place);
        if (sum)
            combine(errand, operand, sum, result, length);
        sum = sum ? result : operand;
    }
}

/* Every member folds everything, in the order of the members. */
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
    fold_all(errand, length);
    errand->done += length;
    return true;
}

/* The part of a piece that one member folds. */
struct slice {
    size_t start;
    size_t length;
    /* Whose cell it is folded in. Writing to lines that have just been read costs less than to any
     * others. The fold grows on the left, so for the order to hold this must be the last member. */
    int holder;
};

static struct slice slice_of(const struct errand *errand, int place)
{
    const struct team *team = errand->team;
    size_t unit = errand->reduction->type->size;
    size_t count = errand_length(errand) / unit;
    size_t start = count * place / team->size * unit;
    size_t end = count * (place + 1) / team->size * unit;
    bool commutes = errand->reduction->op->commutative;
    return (struct slice){start, end - start,
                          commutes ? team_shift(team, place, 1) : team->size - 1};
}

static bool post_slices(struct errand *errand, struct slice own)
{
    struct draft draft = board_draft(errand->board, CELLS_REDUCE, board_cell_size(CELLS_REDUCE));
    if (!draft.data)
        return false;
    size_t resume = own.start + (own.holder == errand->team->place ? 0 : own.length);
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
    char *sum = board_data(board, CELLS_REDUCE, own.holder) + own.start;
    for (int place = board->size - 1; place >= 0; place--) {
        const char *piece = place == board->place ? at_piece(errand, &errand->given)
                                                  : board_data(board, CELLS_REDUCE, place);
        if (place != own.holder)
            combine(errand, piece + own.start, sum, sum, own.length);
    }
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

/* A piece has whole elements, so one of them must fit in a cell. */
static bool begin(struct errand *errand, struct schedule *schedule, struct collectives *layout,
                  const struct vectors *vectors, errand_play *play)
{
    size_t unit = vectors->reduction->type->size;
    return (unit <= NOTE_ROOM || unit <= board_cell_size(CELLS_REDUCE)) &&
           errand_begin(errand, schedule, layout, play, vectors_size(vectors));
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
    return errand_run(errand);
}

bool shared_reduce(struct schedule *schedule, struct collectives *layout,
                   const struct vectors *vectors, int root)
{
    struct errand errand;
    if (!vectors->reduction->op->commutative ||
        !begin(&errand, schedule, layout, vectors, play_gather))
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

bool shared_allreduce(struct schedule *schedule, struct collectives *layout,
                      const struct vectors *vectors)
{
    struct errand errand;
    if (!begin(&errand, schedule, layout, vectors, choose_allreduce(layout, vectors)))
        return false;
    if (errand.play == play_gather) {
        errand.tree = gather_tree(errand.size, layout->node.size);
        errand.sequel = play_release_result;
    }
    return run(&errand, vectors, true);
}
