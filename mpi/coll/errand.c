#include "mpi/coll/errand.h"

#include "mpi/core/cvars.h"
#include "mpi/p2p/waiting.h"

enum {
    FLAT_MEMBERS_MAX = 8,
    /* Where ranks take turns on a CPU, a second round costs more than many notes. */
    CROWDED_FLAT_MEMBERS_MAX = 128,
    PIPELINE_PIECE_MIN = 4096,
    PIPELINE_DEPTH = 8,
};

/* An errand of a nonblocking or persistent collective. */
struct booking {
    struct errand original;
    struct errand running;
    uint64_t ticket;
    bool has_begun;
};

bool errand_goes_flat(const struct collectives *layout)
{
    int limit = node->crowded ? CROWDED_FLAT_MEMBERS_MAX : FLAT_MEMBERS_MAX;
    return layout->node.size <= (cvars.flat_members_max ? cvars.flat_members_max : limit);
}

size_t errand_pipeline_piece(size_t size, size_t limit)
{
    size_t piece = node->crowded ? limit : PIPELINE_PIECE_MIN;
    while (piece < limit && piece * PIPELINE_DEPTH < size)
        piece *= 2;
    return piece < limit ? piece : limit;
}

static void set_out(const struct errand *errand)
{
    if (UNLIKELY(errand->staging))
        payload_copy(&errand->given, &errand->staging->given);
}

static inline enum attempt_result advance(struct errand *errand)
{
    enum attempt_result result = ATTEMPT_STUCK;
    while (errand->play(errand)) {
        board_finish_round(errand->board);
        errand->posted = false;
        errand->heard = 0;
        result = ATTEMPT_MOVED;
        if (errand->done < errand->size)
            continue;
        if (!errand->sequel) {
            if (UNLIKELY(errand->staging))
                payload_copy(&errand->staging->taken, &errand->taken);
            return ATTEMPT_DONE;
        }
        errand->play = errand->sequel;
        errand->sequel = NULL;
        errand->done = 0;
    }
    return result;
}

static bool run_now(struct errand *errand)
{
    struct schedule *schedule = errand->schedule;
    struct board *board = errand->board;
    struct channel *channel = schedule->comm->channel;
    struct patience patience = {0};
    if (schedule->first)
        schedule_wait(schedule);
    /* A leader whose messages have failed must not release its node. */
    if (schedule_is_doomed(schedule))
        return true;
    if (UNLIKELY(!board->is_ready))
        return false;
    set_out(errand);
    for (enum attempt_result result; (result = advance(errand)) != ATTEMPT_DONE;) {
        if (schedule_is_doomed(schedule))
            break;
        if (result == ATTEMPT_MOVED)
            patience = (struct patience){0};
        channel_wait_for(channel, &patience, (struct awaited){.comm = schedule->comm});
    }
    return true;
}

static bool is_queued(const struct booking *booking)
{
    const struct board *board = booking->original.board;
    return !board->is_private && board->serving != booking->ticket;
}

static bool set_alarm(void *state)
{
    struct booking *booking = state;
    const struct errand *errand = &booking->original;
    if (!is_queued(booking))
        return false;
    table_put(&errand->board->sleepers, KEY_OF(booking->ticket), errand->schedule);
    return true;
}

static void serve_next(struct board *board)
{
    board->serving++;
    if (LIKELY(board->sleepers.count == 0))
        return;
    struct schedule *sleeper = table_remove(&board->sleepers, KEY_OF(board->serving));
    if (sleeper)
        schedule_rouse(sleeper);
}

static enum attempt_result poll_booking(void *state)
{
    struct booking *booking = state;
    struct board *board = booking->original.board;
    if (is_queued(booking))
        return ATTEMPT_STUCK;
    if (!board->is_ready) {
        serve_next(board);
        return ATTEMPT_DECLINED;
    }
    if (!booking->has_begun) {
        booking->running = booking->original;
        set_out(&booking->running);
    }
    enum attempt_result result = advance(&booking->running);
    booking->has_begun = result != ATTEMPT_DONE;
    if (result == ATTEMPT_DONE)
        serve_next(board);
    return result;
}

static bool book(const struct errand *errand)
{
    struct schedule *schedule = errand->schedule;
    struct booking *booking = schedule_allocate(schedule, sizeof *booking);
    booking->original = *errand;
    booking->ticket = errand->board->tickets++;
    booking->has_begun = false;
    schedule_hold(schedule, errand->given.type);
    schedule_hold(schedule, errand->taken.type);
    schedule_attempt(schedule, poll_booking, set_alarm, booking);
    if (errand->board->is_ready)
        schedule_rejoin(schedule);
    return errand->board->is_ready;
}

bool errand_run(struct errand *errand)
{
    return schedule_is_blocking(errand->schedule) ? run_now(errand) : book(errand);
}
