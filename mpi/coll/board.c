#include "mpi/coll/board.h"

void board_catch_up(struct board *board)
{
    uint64_t least = board->round - 1;
    for (int place = 0; place < board->size && least > board->all_finished; place++) {
        uint64_t finished =
            atomic_load_explicit(&board->head->columns[place].finished, memory_order_acquire);
        least = finished < least ? finished : least;
    }
    if (least > board->all_finished)
        board->all_finished = least;
}

/* Taking the first keeps the memory in use, and so the caches, small. */
static int first_free(const struct board *board, const struct cells *cells)
{
    for (int cell = 0; cell < cells->count; cell++)
        if (cells->last_rounds[cell] <= board->all_finished)
            return cell;
    return -1;
}

int board_claim_cell(struct board *board, enum cell_kind kind)
{
    struct cells *cells = &board->cells[kind];
    int cell = first_free(board, cells);
    if (cell < 0) {
        board_catch_up(board);
        cell = first_free(board, cells);
    }
    if (cell >= 0)
        cells->last_rounds[cell] = board->round;
    return cell;
}

struct draft board_draft_again(struct board *board, enum cell_kind kind)
{
    if (!board_draft(board, kind, 0).data)
        return (struct draft){0};
    const struct column *own = &board->head->columns[board->place];
    int cell = (uint8_t)own->notes[(board->round - 1) % BOARD_NOTES].label;
    board->cells[kind].last_rounds[cell] = board->round;
    return (struct draft){board_cell(board, kind, board->place, cell), cell};
}
