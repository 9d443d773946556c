/* Release: a flag passes down a tree, and each member then copies from the root's note. */
#include "mpi/coll/errand.h"
#include "mpi/coll/shared.h"
#include "mpi/core/cvars.h"

static struct tree release_tree(int member_count)
{
    return tree_make(cvars.bcast_tree_type, cvars.bcast_tree_radix, member_count);
}

static size_t release_piece(size_t size)
{
    return size <= NOTE_ROOM ? size : errand_pipeline_piece(size, board_cell_size(CELLS_BCAST));
}

static bool give(struct errand *errand)
{
    size_t length = errand_length(errand);
    struct draft draft = board_draft(errand->board, CELLS_BCAST, length);
    if (!draft.data)
        return false;
    payload_read(&errand->given, errand->done, draft.data, length);
    errand_post(errand, draft);
    errand->done += length;
    return true;
}

static bool pass_on(struct errand *errand)
{
    struct draft draft = board_draft(errand->board, CELLS_BCAST, 0);
    if (draft.data)
        errand_post(errand, draft);
    return draft.data != NULL;
}

bool play_release(struct errand *errand)
{
    const struct team *team = errand->team;
    struct board *board = errand->board;
    if (team->place == errand->root)
        return give(errand);
    int vertex = team_shift(team, team->place, -errand->root);
    if (!errand_hears(errand, team_shift(team, tree_parent(&errand->tree, vertex), errand->root)))
        return false;
    /* After a mismatch we follow the root, so that all still agree on the round. */
    if (UNLIKELY(errand->size != board_size_at(board, errand->root))) {
        errand->size = board_size_at(board, errand->root);
        errand->piece = release_piece(errand->size);
    }
    if (tree_child(&errand->tree, vertex, 0) >= 0 && !pass_on(errand))
        return false;
    size_t length = errand_length(errand);
    if (errand->done + length <= errand->taken.size)
        payload_write(&errand->taken, errand->done, board_data(board, CELLS_BCAST, errand->root),
                      length);
    errand->done += length;
    return true;
}

static void prepare_release(struct errand *errand)
{
    errand->given = errand->taken;
    errand->piece = release_piece(errand->size);
    errand->tree = release_tree(errand->team->size);
}

bool play_release_result(struct errand *errand)
{
    prepare_release(errand);
    errand->play = play_release;
    return play_release(errand);
}

bool shared_bcast(struct schedule *schedule, struct collectives *layout,
                  const struct payload *payload, int root)
{
    struct errand errand;
    if (!errand_begin(&errand, schedule, layout, play_release, payload->size))
        return false;
    errand.taken = *payload;
    errand.root = root;
    prepare_release(&errand);
    return errand_run(&errand);
}
