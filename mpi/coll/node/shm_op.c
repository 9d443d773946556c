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
    shm_region_prepare_wait(op->region, op->schedule->comm->vci);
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

static bool is_waiting(const struct shm_op *op)
{
    return op->region->serving != op->ticket && !op->region->is_private;
}

static bool arm_wakeup(void *state)
{
    struct shm_op *op = state;
    if (!is_waiting(op))
        return false;
    table_put(&op->region->sleepers, KEY_OF(op->ticket), op->schedule);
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
    struct shm_op *op = state;
    if (!op->has_begun) {
        if (is_waiting(op))
            return ATTEMPT_BLOCKED;
        if (!op->region->is_ready) {
            serve_next(op->region);
            return ATTEMPT_DECLINED;
        }
        op->has_begun = true;
        pack_input(op);
    }
    enum attempt_result result = advance(op);
    if (result != ATTEMPT_DONE)
        return result;
    serve_next(op->region);
    if (op->original)
        *op = *op->original;
    return ATTEMPT_DONE;
}

static bool enqueue(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    op->ticket = op->region->tickets++;
    op->has_begun = false;
    op->original = NULL;
    if (schedule->form.kind == FORM_PERSISTENT) {
        struct shm_op *original = schedule_allocate(schedule, sizeof *original);
        op->original = original;
        *original = *op;
    }
    schedule_hold(schedule, op->input.type);
    schedule_hold(schedule, op->output.type);
    schedule_attempt(schedule, poll_queued, arm_wakeup, op);
    if (op->region->is_ready)
        schedule_rejoin(schedule);
    return op->region->is_ready;
}

bool shm_op_run(struct shm_op *op)
{
    return schedule_is_blocking(op->schedule) ? run_now(op) : enqueue(op);
}
