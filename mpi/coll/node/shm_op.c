#include "mpi/coll/node/shm_op.h"

#include "mpi/p2p/waiting.h"
#include "mpi/util/cvars.h"

enum {
    FLAT_MEMBERS_MAX = 8,
    /* Where ranks take turns on a CPU, a second round costs more than many flags. */
    CROWDED_FLAT_MEMBERS_MAX = 128,
    PIPELINE_PIECE_MIN = 4096,
    PIPELINE_DEPTH = 8,
};

/* An operation of a nonblocking or persistent collective. */
struct booking {
    struct shm_op original;
    struct shm_op running;
    uint64_t ticket;
    bool has_begun;
};

bool shm_op_goes_flat(const struct hierarchy *hierarchy)
{
    int limit = node->crowded ? CROWDED_FLAT_MEMBERS_MAX : FLAT_MEMBERS_MAX;
    return hierarchy->node.size <= (cvars.flat_members_max ? cvars.flat_members_max : limit);
}

size_t shm_op_pipeline_piece(size_t size, size_t limit)
{
    size_t piece = node->crowded ? limit : PIPELINE_PIECE_MIN;
    while (piece < limit && piece * PIPELINE_DEPTH < size)
        piece *= 2;
    return piece < limit ? piece : limit;
}

static void set_out(const struct shm_op *op)
{
    if (UNLIKELY(op->staging))
        payload_copy(&op->given, &op->staging->given);
}

static inline enum attempt_result advance(struct shm_op *op)
{
    enum attempt_result result = ATTEMPT_STUCK;
    while (op->step(op)) {
        shm_region_finish_round(op->region);
        op->posted = false;
        op->heard = 0;
        result = ATTEMPT_MOVED;
        if (op->done < op->size)
            continue;
        if (!op->sequel) {
            if (UNLIKELY(op->staging))
                payload_copy(&op->staging->taken, &op->taken);
            return ATTEMPT_DONE;
        }
        op->step = op->sequel;
        op->sequel = NULL;
        op->done = 0;
    }
    return result;
}

static bool run_now(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    struct shm_region *region = op->region;
    struct vci *vci = schedule->comm->vci;
    struct backoff backoff = {0};
    if (schedule->first)
        schedule_wait(schedule);
    /* A leader whose messages have failed must not release its node. */
    if (schedule_is_doomed(schedule))
        return true;
    if (UNLIKELY(!region->is_ready))
        return false;
    set_out(op);
    for (enum attempt_result result; (result = advance(op)) != ATTEMPT_DONE;) {
        if (schedule_is_doomed(schedule))
            break;
        if (result == ATTEMPT_MOVED)
            backoff = (struct backoff){0};
        vci_wait_for(vci, &backoff, (struct awaited){.comm = schedule->comm});
    }
    return true;
}

static bool is_queued(const struct booking *booking)
{
    const struct shm_region *region = booking->original.region;
    return !region->is_private && region->serving != booking->ticket;
}

static bool set_alarm(void *state)
{
    struct booking *booking = state;
    const struct shm_op *op = &booking->original;
    if (!is_queued(booking))
        return false;
    table_put(&op->region->sleepers, KEY_OF(booking->ticket), op->schedule);
    return true;
}

static void serve_next(struct shm_region *region)
{
    region->serving++;
    if (LIKELY(region->sleepers.count == 0))
        return;
    struct schedule *sleeper = table_remove(&region->sleepers, KEY_OF(region->serving));
    if (sleeper)
        schedule_rouse(sleeper);
}

static enum attempt_result poll_booking(void *state)
{
    struct booking *booking = state;
    struct shm_region *region = booking->original.region;
    if (is_queued(booking))
        return ATTEMPT_STUCK;
    if (!region->is_ready) {
        serve_next(region);
        return ATTEMPT_DECLINED;
    }
    if (!booking->has_begun) {
        booking->running = booking->original;
        set_out(&booking->running);
    }
    enum attempt_result result = advance(&booking->running);
    booking->has_begun = result != ATTEMPT_DONE;
    if (result == ATTEMPT_DONE)
        serve_next(region);
    return result;
}

static bool book(const struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    struct booking *booking = schedule_allocate(schedule, sizeof *booking);
    booking->original = *op;
    booking->ticket = op->region->tickets++;
    booking->has_begun = false;
    schedule_hold(schedule, op->given.type);
    schedule_hold(schedule, op->taken.type);
    schedule_attempt(schedule, poll_booking, set_alarm, booking);
    if (op->region->is_ready)
        schedule_rejoin(schedule);
    return op->region->is_ready;
}

bool shm_op_run(struct shm_op *op)
{
    return schedule_is_blocking(op->schedule) ? run_now(op) : book(op);
}
