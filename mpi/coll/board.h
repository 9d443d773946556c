/* board: shared memory in which the members on one node post notes for each other.
 *
 * All members go through the same rounds. In a round, each may post one note, and read the others'.
 * A note's stamp shares a cache line with its first bytes; longer data lies in one of the poster's
 * cells. Both are used again once every member has finished that round. Nothing here waits. */
#pragma once

#include "base/table.h"
#include "mpi/coll/schedule.h"

enum {
    BOARD_NOTES = 32, /* how many rounds a member can be ahead */
    BOARD_CELLS_MAX = 32,
    NOTE_ROOM = CACHE_LINE - 16,
    NOTE_NO_CELL = 255,
};

enum cell_kind {
    CELLS_BCAST,
    CELLS_REDUCE, /* and all else */
    CELL_KIND_COUNT,
};

struct note {
    _Alignas(CACHE_LINE) _Atomic uint64_t round;
    /* The size that the poster was called with, which shows up a mismatch, and below it a byte for
     * the cell. It is one word, so that posting never has to read the line. */
    uint64_t label;
    char bytes[NOTE_ROOM];
};

struct column {
    struct note notes[BOARD_NOTES];
    _Alignas(CACHE_LINE) _Atomic uint64_t finished; /* the last such round */
};

/* The start of the shared memory. The cells follow. */
struct board_head {
    _Alignas(CACHE_LINE) atomic_int users;
    struct column columns[];
};

struct cells {
    char *memory; /* member after member */
    size_t size;  /* of one */
    int count;    /* for each member */
    uint64_t last_rounds[BOARD_CELLS_MAX];
};

/* One member's view. */
struct board {
    bool is_ready;
    int size;
    int place;
    struct board_head *head;
    uint64_t round;        /* the current one, from 1 */
    uint64_t all_finished; /* a round that every member is known to have finished */
    /* Collectives that overlap use the board in the order of their tickets. */
    uint64_t tickets;
    uint64_t serving;
    struct cells cells[CELL_KIND_COUNT];
    /* By ticket, the schedules to rouse at their turn. Once a member has died, no turn comes. */
    struct table sleepers;

    /* board_setup.c */
    bool is_private; /* to one persistent collective */
    bool is_refused;
    int starts;
    unsigned char vote;
    struct board_offer {
        uint64_t offset;
        uint64_t size;
    } offer;

    struct door *doors[]; /* of the others */
};

/* The board that the next collective on LAYOUT's node may try, or NULL. In due course this adds the
 * steps that set one up; if they fail, it never becomes ready. */
struct board *board_for(struct schedule *schedule, struct collectives *layout);

/* Accepts NULL. */
void board_destroy(struct board *board);

size_t board_cell_size(enum cell_kind kind);

/* Learns how far the others are. */
void board_catch_up(struct board *board);

/* One of our cells that nobody needs any more, or -1. */
int board_claim_cell(struct board *board, enum cell_kind kind);

static inline struct note *board_note(const struct board *board, int place)
{
    return &board->head->columns[place].notes[board->round % BOARD_NOTES];
}

static inline bool board_has_posted(const struct board *board, int place)
{
    return atomic_load_explicit(&board_note(board, place)->round, memory_order_acquire) ==
           board->round;
}

static inline char *board_cell(const struct board *board, enum cell_kind kind, int place, int cell)
{
    const struct cells *cells = &board->cells[kind];
    return cells->memory + ((size_t)place * cells->count + cell) * cells->size;
}

/* What a member has posted in this round. */
static inline char *board_data(const struct board *board, enum cell_kind kind, int place)
{
    struct note *note = board_note(board, place);
    int cell = (uint8_t)note->label;
    return cell == NOTE_NO_CELL ? note->bytes : board_cell(board, kind, place, cell);
}

static inline size_t board_size_at(const struct board *board, int place)
{
    return board_note(board, place)->label >> 8;
}

/* Our note, before it is posted. */
struct draft {
    char *data; /* NULL: there is no room yet */
    int cell;
};

/* LENGTH is at most the size of a cell. */
static inline struct draft board_draft(struct board *board, enum cell_kind kind, size_t length)
{
    if (UNLIKELY(board->round - board->all_finished > BOARD_NOTES)) {
        board_catch_up(board);
        if (board->round - board->all_finished > BOARD_NOTES)
            return (struct draft){0};
    }
    if (length <= NOTE_ROOM)
        return (struct draft){board_note(board, board->place)->bytes, NOTE_NO_CELL};
    int cell = board_claim_cell(board, kind);
    return (struct draft){cell < 0 ? NULL : board_cell(board, kind, board->place, cell), cell};
}

/* For a note that keeps the cell of our note in the round before, with what is in it now. */
struct draft board_draft_again(struct board *board, enum cell_kind kind);

static inline void board_ring(const struct board *board)
{
    for (int i = 0; i < board->size - 1; i++)
        bell_ring(board->doors[i]);
}

static inline void board_post(struct board *board, struct draft draft, size_t size)
{
    struct note *note = board_note(board, board->place);
    note->label = (uint64_t)size << 8 | draft.cell;
    atomic_store_explicit(&note->round, board->round, memory_order_release);
    board_ring(board);
}

/* We need nothing more of this round. */
static inline void board_finish_round(struct board *board)
{
    atomic_store_explicit(&board->head->columns[board->place].finished, board->round++,
                          memory_order_release);
    board_ring(board);
}
