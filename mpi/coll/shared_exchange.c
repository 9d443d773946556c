/* Collectives on a board in which every member hears from every other. */
#include "mpi/coll/errand.h"
#include "mpi/coll/shared.h"

enum {
    /* With many members a piece is short, and a long block is better off as a message. */
    LONG_PIECE_MIN = 4096,
    SHORT_PIECES_MAX = 16,
};

static bool play_meet(struct errand *errand)
{
    if (!errand->posted) {
        struct draft draft = board_draft(errand->board, CELLS_REDUCE, 0);
        if (!draft.data)
            return false;
        errand_post(errand, draft);
    }
    return errand_hears_all(errand);
}

bool shared_barrier(struct schedule *schedule, struct collectives *layout)
{
    struct errand errand;
    if (!errand_begin(&errand, schedule, layout, play_meet, 0))
        return false;
    if (!errand_goes_flat(layout)) {
        errand.play = play_gather;
        errand.tree = gather_tree(0, layout->node.size);
        errand.sequel = play_release_result;
    }
    return errand_run(&errand);
}

/* Of the current piece of a block. */
static size_t offset_in(const struct errand *errand, int place)
{
    return place * errand->size + errand->done;
}

static bool play_allgather(struct errand *errand)
{
    struct board *board = errand->board;
    size_t length = errand_length(errand);
    if (!errand->posted) {
        struct draft draft = board_draft(board, CELLS_REDUCE, length);
        if (!draft.data)
            return false;
        payload_read(&errand->given, errand->done, draft.data, length);
        errand_post(errand, draft);
        payload_write(&errand->taken, offset_in(errand, board->place), draft.data, length);
    }
    if (!errand_hears_all(errand))
        return false;
    for (int place = 0; place < board->size; place++)
        if (place != board->place)
            payload_write(&errand->taken, offset_in(errand, place),
                          board_data(board, CELLS_REDUCE, place), length);
    errand->done += length;
    return true;
}

/* A note has a part for each other member. */
static size_t part_for(int reader, int poster, size_t length)
{
    return (reader - (reader > poster)) * length;
}

/* Our own block is copied while the others' notes are on their way. */
static void copy_own_piece(const struct errand *errand, size_t length)
{
    const struct payload *given = &errand->given;
    const struct payload *taken = &errand->taken;
    size_t offset = offset_in(errand, errand->board->place);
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

static bool play_alltoall(struct errand *errand)
{
    struct board *board = errand->board;
    size_t length = errand_length(errand);
    if (!errand->posted) {
        struct draft draft = board_draft(board, CELLS_REDUCE, (board->size - 1) * length);
        if (!draft.data)
            return false;
        for (int place = 0; place < board->size; place++)
            if (place != board->place)
                payload_read(&errand->given, offset_in(errand, place),
                             draft.data + part_for(place, board->place, length), length);
        errand_post(errand, draft);
        copy_own_piece(errand, length);
    }
    if (!errand_hears_all(errand))
        return false;
    for (int place = 0; place < board->size; place++) {
        if (place == board->place)
            continue;
        const char *note = board_data(board, CELLS_REDUCE, place);
        payload_write(&errand->taken, offset_in(errand, place),
                      note + part_for(board->place, place, length), length);
    }
    errand->done += length;
    return true;
}

/* PARTS of one note hold a piece each. */
static bool begin(struct errand *errand, struct schedule *schedule, struct collectives *layout,
                  errand_play *play, size_t block_size, int parts)
{
    if (!layout_is_one_node(layout) || parts == 0)
        return false;
    size_t piece = block_size;
    if (block_size * parts > NOTE_ROOM)
        piece = board_cell_size(CELLS_REDUCE) / parts / CACHE_LINE * CACHE_LINE;
    bool suits = piece >= LONG_PIECE_MIN || (piece > 0 && block_size <= SHORT_PIECES_MAX * piece);
    if (!suits || !errand_begin(errand, schedule, layout, play, block_size))
        return false;
    errand->piece = piece;
    return true;
}

bool shared_allgather(struct schedule *schedule, struct collectives *layout,
                      const struct payload *own, const struct blocks *all)
{
    struct errand errand;
    if (!begin(&errand, schedule, layout, play_allgather, own->size, 1))
        return false;
    errand.given = *own;
    errand.taken = blocks_range(all, 0, layout->node.size);
    return errand_run(&errand);
}

bool shared_alltoall(struct schedule *schedule, struct collectives *layout,
                     const struct blocks *out, const struct blocks *in)
{
    struct errand errand;
    if (!begin(&errand, schedule, layout, play_alltoall, blocks_size(in), layout->node.size - 1))
        return false;
    errand.given = blocks_range(out, 0, layout->node.size);
    errand.taken = blocks_range(in, 0, layout->node.size);
    return errand_run(&errand);
}
