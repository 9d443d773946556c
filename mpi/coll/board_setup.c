/* Sets a board up by steps of the collective that is due to have one, so that no call blocks for
 * it. The first member gets the memory, and it is used only if all could map it. */
#include "base/memory.h"
#include "mpi/coll/board.h"
#include "mpi/coll/layout.h"
#include "mpi/coll/plans.h"
#include "mpi/core/cvars.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* Each takes one of the process's mappings, of which Linux allows some 65,000. */
    MAPPED_MAX = 1024,
    PAGE = 4096,
};

static atomic_int mapped_count;

static int cell_count(enum cell_kind kind)
{
    return kind == CELLS_BCAST ? cvars.bcast_cell_count : cvars.reduce_cell_count;
}

size_t board_cell_size(enum cell_kind kind)
{
    int total = kind == CELLS_BCAST ? cvars.bcast_buffer_size : cvars.reduce_buffer_size;
    return (size_t)(total / cell_count(kind) / CACHE_LINE) * CACHE_LINE;
}

static size_t head_size(const struct board *board)
{
    size_t size = sizeof(struct board_head) + board->size * sizeof(struct column);
    return (size + PAGE - 1) / PAGE * PAGE;
}

static size_t cells_size(const struct board *board, enum cell_kind kind)
{
    return board->cells[kind].size * board->cells[kind].count * board->size;
}

static size_t whole_size(const struct board *board)
{
    return head_size(board) + cells_size(board, CELLS_BCAST) + cells_size(board, CELLS_REDUCE);
}

static struct board *create(const struct team *team)
{
    struct board *board = memory_zeroed(1, sizeof *board + team->size * sizeof board->doors[0]);
    board->size = team->size;
    board->place = team->place;
    board->round = 1;
    for (enum cell_kind kind = 0; kind < CELL_KIND_COUNT; kind++) {
        board->cells[kind].size = board_cell_size(kind);
        board->cells[kind].count = cell_count(kind);
    }
    for (int i = 0; i < team->size - 1; i++) {
        int rank = team_rank(team, team_shift(team, team->place, i + 1));
        int local_rank = peer_local_rank(group_peer(team->comm->group, rank));
        board->doors[i] = &node->ranks[local_rank].doors[comm_peer_channel(team->comm, rank)];
    }
    return board;
}

static void allocate(void *state)
{
    struct board *board = state;
    struct error ignored;
    board->offer.size = whole_size(board);
    if (mapped_count < MAPPED_MAX)
        board->offer.offset = node_allocate(board->offer.size, &ignored);
}

static void map(void *state)
{
    struct board *board = state;
    struct error ignored;
    if (board->offer.offset && board->offer.size == whole_size(board) && mapped_count < MAPPED_MAX)
        board->head = node_map(board->offer.offset, board->offer.size, &ignored);
    if (!board->head)
        return;
    mapped_count++;
    board->vote = 1;
    board->cells[CELLS_BCAST].memory = (char *)board->head + head_size(board);
    board->cells[CELLS_REDUCE].memory =
        board->cells[CELLS_BCAST].memory + cells_size(board, CELLS_BCAST);
    if (board->place == 0)
        board->head->users = board->size;
}

static void unmap(struct board *board)
{
    if (!board->head)
        return;
    munmap(board->head, board->offer.size);
    board->head = NULL;
    mapped_count--;
}

static void settle(void *state)
{
    struct board *board = state;
    board->is_ready = board->vote;
    board->is_refused = !board->vote;
    if (board->is_ready)
        return;
    unmap(board);
    if (board->place == 0 && board->offer.offset)
        node_free(board->offer.offset, board->offer.size);
}

static void plan_setup(struct schedule *schedule, const struct team *team, struct board *board)
{
    struct reduction *all_agree = schedule_allocate(schedule, sizeof *all_agree);
    all_agree->op = OBJECT_FIND(OBJECT_OP, MPI_BAND);
    all_agree->type = datatype_named(MPI_UNSIGNED_CHAR);
    all_agree->kernel = op_kernel_for(all_agree->op, all_agree->type);
    struct vectors votes = {all_agree, &board->vote, &board->vote, 1};

    if (team->place == 0)
        schedule_call(schedule, allocate, board);
    team_bcast(schedule, team, payload_bytes(&board->offer, sizeof board->offer), 0);
    schedule_call(schedule, map, board);
    team_reduce(schedule, team, &votes, 0);
    team_bcast(schedule, team, payload_bytes(&board->vote, sizeof board->vote), 0);
    schedule_call(schedule, settle, board);
}

static enum attempt_result put_off_setup(void *state)
{
    struct board *board = state;
    if (board->is_ready || board->is_refused || board->starts++ < cvars.board_threshold)
        return ATTEMPT_DONE;
    return ATTEMPT_DECLINED;
}

/* Ranks may start persistent collectives in different orders, so those cannot share a board. */
static struct board *private_board(struct schedule *schedule, const struct team *team)
{
    if (!schedule->board) {
        schedule->board = create(team);
        schedule->board->is_private = true;
        schedule_attempt(schedule, put_off_setup, NULL, schedule->board);
        plan_setup(schedule, team, schedule->board);
        schedule_rejoin(schedule);
    }
    return schedule->board;
}

struct board *board_for(struct schedule *schedule, struct collectives *layout)
{
    if (cvars.board_threshold < 0)
        return NULL;
    if (schedule->form.kind == FORM_PERSISTENT)
        return private_board(schedule, &layout->node);
    bool blocking = schedule_is_blocking(schedule);
    struct board **board = &layout->boards[blocking];
    if (!*board && layout->chances[blocking]++ >= cvars.board_threshold) {
        *board = create(&layout->node);
        plan_setup(schedule, &layout->node, *board);
    }
    return *board && !(*board)->is_refused ? *board : NULL;
}

void board_destroy(struct board *board)
{
    if (!board)
        return;
    if (board->is_ready && atomic_fetch_sub(&board->head->users, 1) == 1)
        node_free(board->offer.offset, board->offer.size);
    unmap(board);
    table_free(&board->sleepers, NULL);
    free(board);
}
