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

/* An operation of a nonblocking or persistent collective, which waits for its turn on the
 * region. */
struct queued_op {
    struct shm_op original;
    struct shm_op running;
    uint64_t ticket;
    bool has_begun;
};

bool shm_op_is_flat(const struct hierarchy *hierarchy)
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

static void pack_input(const struct shm_op *op)
{
    if (UNLIKELY(op->staging))
        payload_copy(&op->input, &op->staging->input);
}

static inline enum attempt_result advance(struct shm_op *op)
{
    enum attempt_result result = ATTEMPT_BLOCKED;
    while (op->step(op)) {
        shm_region_finish_round(op->region);
        op->posted = false;
        op->flags_seen = 0;
        result = ATTEMPT_PROGRESSED;
        if (op->done < op->size)
            continue;
        if (!op->second_pass) {
            if (UNLIKELY(op->staging))
                payload_copy(&op->staging->output, &op->output);
            return ATTEMPT_DONE;
        }
        op->step = op->second_pass;
        op->second_pass = NULL;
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
    if (schedule_is_aborted(schedule))
        return true;
    if (UNLIKELY(!region->is_ready))
        return false;
    pack_input(op);
    for (enum attempt_result result; (result = advance(op)) != ATTEMPT_DONE;) {
        if (schedule_is_aborted(schedule))
            break;
        if (result == ATTEMPT_PROGRESSED)
            backoff = (struct backoff){0};
        vci_wait_for(vci, &backoff, (struct awaited){.comm = schedule->comm});
    }
    return true;
}

static bool is_waiting(const struct queued_op *queued)
{
    const struct shm_region *region = queued->original.region;
    return !region->is_private && region->serving != queued->ticket;
}

static bool arm_wakeup(void *state)
{
    struct queued_op *queued = state;
    const struct shm_op *op = &queued->original;
    if (!is_waiting(queued))
        return false;
    table_put(&op->region->sleepers, KEY_OF(queued->ticket), op->schedule);
    return true;
}

static void serve_next(struct shm_region *region)
{
    region->serving++;
    if (LIKELY(region->sleepers.count == 0))
        return;
    struct schedule *sleeper = table_remove(&region->sleepers, KEY_OF(region->serving));
    if (sleeper)
        schedule_wake(sleeper);
}

static enum attempt_result poll_queued(void *state)
{
    struct queued_op *queued = state;
    struct shm_region *region = queued->original.region;
    if (is_waiting(queued))
        return ATTEMPT_BLOCKED;
    if (!region->is_ready) {
        serve_next(region);
        return ATTEMPT_DECLINED;
    }
    if (!queued->has_begun) {
        queued->running = queued->original;
        pack_input(&queued->running);
    }
    enum attempt_result result = advance(&queued->running);
    queued->has_begun = result != ATTEMPT_DONE;
    if (result == ATTEMPT_DONE)
        serve_next(region);
    return result;
}

static bool enqueue(const struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    struct queued_op *queued = schedule_allocate(schedule, sizeof *queued);
    queued->original = *op;
    queued->ticket = op->region->tickets++;
    queued->has_begun = false;
    schedule_hold(schedule, op->input.type);
    schedule_hold(schedule, op->output.type);
    schedule_attempt(schedule, poll_queued, arm_wakeup, queued);
    if (op->region->is_ready)
        schedule_rejoin(schedule);
    return op->region->is_ready;
}

bool shm_op_run(struct shm_op *op)
{
    return schedule_is_blocking(op->schedule) ? run_now(op) : enqueue(op);
}
