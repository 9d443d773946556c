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

/* In the order of the members, over LENGTH bytes from OFFSET in the piece. */
static void fold_all(const struct errand *errand, size_t offset, size_t length)
{
    const struct board *board = errand->board;
    const char *own = at_piece(errand, &errand->given) + offset;
    char *result = at_piece(errand, &errand->taken) + offset;
    const char *sum = NULL;
    for (int place = board->size - 1; place >= 0; place--) {
        bool is_at_hand = place == board->place && own != result;
        const char *operand = is_at_hand ? own : board_data(board, CELLS_REDUCE, place) + offset;
        if (sum)
            combine(errand, operand, sum, result, length);
        sum = sum ? result : operand;
    }
}

/* Posts LENGTH bytes from OFFSET in the piece, unless that is done, and listens to the others. */
static bool trade(struct errand *errand, const struct payload *payload, size_t offset,
                  size_t length)
{
    if (!errand->posted) {
        struct draft draft = board_draft(errand->board, CELLS_REDUCE, length);
        if (!draft.data)
            return false;
        payload_read(payload, errand->done + offset, draft.data, length);
        errand_post(errand, draft);
    }
    return errand_hears_all(errand);
}

/* Every member folds everything, in the same way. */
static bool play_flat(struct errand *errand)
{
    size_t length = errand_length(errand);
    if (!trade(errand, &errand->given, 0, length))
        return false;
    fold_all(errand, 0, length);
    errand->done += length;
    return true;
}

/* Where in the piece the slice of PLACE begins. */
static size_t slice_start(const struct errand *errand, int place)
{
    size_t unit = errand->reduction->type->size;
    return errand_length(errand) / unit * place / errand->team->size * unit;
}

static size_t slice_length(const struct errand *errand, int place)
{
    return slice_start(errand, place + 1) - slice_start(errand, place);
}

static errand_play play_share_slices;

/* Nobody reads our own slice. It is needed in the note only if the result overwrites it. */
static bool post_others_slices(struct errand *errand)
{
    size_t length = errand_length(errand);
    struct draft draft = board_draft(errand->board, CELLS_REDUCE, length);
    if (!draft.data)
        return false;
    size_t start = slice_start(errand, errand->team->place);
    size_t end = slice_start(errand, errand->team->place + 1);
    payload_read(&errand->given, errand->done, draft.data, start);
    payload_read(&errand->given, errand->done + end, draft.data + end, length - end);
    errand_post(errand, draft);
    return true;
}

/* Each member folds one slice of the piece, */
static bool play_fold_slice(struct errand *errand)
{
    int place = errand->team->place;
    bool in_place = errand->given.base == errand->taken.base;
    if (!errand->posted && !in_place && !post_others_slices(errand))
        return false;
    if (!trade(errand, &errand->given, 0, errand_length(errand)))
        return false;
    fold_all(errand, slice_start(errand, place), slice_length(errand, place));
    errand->play = play_share_slices;
    return true;
}

/* and copies the others' in the next round. */
static bool play_share_slices(struct errand *errand)
{
    const struct board *board = errand->board;
    if (!trade(errand, &errand->taken, slice_start(errand, board->place),
               slice_length(errand, board->place)))
        return false;
    for (int place = 0; place < board->size; place++)
        if (place != board->place)
            payload_write(&errand->taken, errand->done + slice_start(errand, place),
                          board_data(board, CELLS_REDUCE, place), slice_length(errand, place));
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
