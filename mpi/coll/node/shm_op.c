#include "mpi/coll/node/shm_op.h"

#include "base/hash.h"
#include "mpi/p2p/waiting.h"
#include "mpi/transport/shm/cpu_sharing.h"
#include "mpi/util/cvars.h"

enum {
    FLAT_MEMBERS_MAX = 8,
    /* Where ranks take turns on a CPU, a second round costs more than many flags. */
    CROWDED_FLAT_MEMBERS_MAX = 512,
    CROWDED_SPINS = 128, /* about as long as two turns of other ranks */
    PIPELINE_PIECE_MIN = 4096,
    PIECE_OVERHEAD = 8192, /* about what could be copied while a flag reaches its reader */
};

bool shm_op_is_flat(const struct hierarchy *hierarchy)
{
    int limit = node->crowded ? CROWDED_FLAT_MEMBERS_MAX : FLAT_MEMBERS_MAX;
    return hierarchy->node.size <= (cvars.flat_members_max ? cvars.flat_members_max : limit);
}

size_t shm_op_pipeline_piece(size_t size, size_t limit)
{
    size_t piece = node->crowded ? limit : PIPELINE_PIECE_MIN;
    /* Filling the pipeline takes the time of one piece, and each piece has a fixed cost. */
    while (piece < limit && piece * piece / PIECE_OVERHEAD < size)
        piece *= 2;
    return piece < limit ? piece : limit;
}

void shm_op_note_mismatch(struct shm_op *op, int member, size_t size)
{
    op->is_cut_short = op->size_rule == SIZES_MATCH;
    if (op->is_cut_short || size > op->size || op->schedule->exact)
        schedule_mismatch(op->schedule, team_comm_rank(op->team, member), size, op->size);
}

static void pack_input(const struct shm_op *op)
{
    if (UNLIKELY(op->staging))
        payload_copy(&op->input, &op->staging->input);
}

/* A VCI arms its doorbell, and then polls once more before it sleeps. */
static bool may_sleep(const struct shm_op *op)
{
    return atomic_load_explicit(&op->schedule->comm->vci->shm.mailbox->doorbell,
                                memory_order_relaxed);
}

/* Whoever blocks us may have moved on before it was asked to ring. */
static bool retry_before_sleep(struct shm_op *op)
{
    int asked;
    do {
        asked = op->region->blocker;
        shm_region_ask_for_ring(op->region);
        if (op->step(op))
            return true;
    } while (op->region->blocker != asked);
    return false;
}

static inline enum attempt_result advance(struct shm_op *op)
{
    enum attempt_result result = ATTEMPT_BLOCKED;
    while (op->step(op) || (UNLIKELY(may_sleep(op)) && retry_before_sleep(op))) {
        shm_region_finish_round(op->region);
        op->posted = false;
        op->flags_seen = 0;
        result = ATTEMPT_PROGRESSED;
        if (op->done < op->size && LIKELY(!op->is_cut_short))
            continue;
        if (!op->second_pass) {
            if (UNLIKELY(op->staging))
                payload_copy(&op->staging->output, &op->output);
            return ATTEMPT_DONE;
        }
        op->step = op->second_pass;
        op->second_pass = NULL;
        op->done = 0;
        op->is_cut_short = false;
    }
    return result;
}

/* Where ranks take turns on a CPU, the last of them to be blocked alike would yield in vain. */
static int spins_before_yield(const struct shm_region *region)
{
    if (LIKELY(!node->crowded))
        return 0;
    uint64_t event = hash_scramble(region->mapping.offset + region->blocker) + region->round;
    return cpu_sharing_all_await(event) ? CROWDED_SPINS : 0;
}

static void run_to_end(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    struct backoff backoff = {0};
    int spins = 0;
    for (bool is_first = true;; is_first = false) {
        enum attempt_result result = advance(op);
        if (result == ATTEMPT_DONE || schedule_is_aborted(schedule))
            return;
        if (is_first || result == ATTEMPT_PROGRESSED) {
            backoff = (struct backoff){0};
            spins = spins_before_yield(op->region);
        }
        if (spins > 0) {
            spins--;
            cpu_relax();
        } else {
            vci_wait_for(schedule->comm->vci, &backoff, (struct awaited){.comm = schedule->comm});
        }
    }
}

/* Of one that has run. */
static bool needs_messages(const struct shm_op *op)
{
    return UNLIKELY(op->only_compares_sizes) && !op->is_cut_short;
}

static bool run_now(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    if (schedule->first)
        schedule_wait(schedule);
    /* A leader whose messages have failed must not release its node. */
    if (schedule_is_aborted(schedule))
        return true;
    if (UNLIKELY(!op->region->is_ready))
        return false;
    pack_input(op);
    run_to_end(op);
    return !needs_messages(op);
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
    result = needs_messages(op) ? ATTEMPT_DECLINED : ATTEMPT_DONE;
    if (op->original) {
        *op = *op->original;
        op->is_repeat = true;
    }
    return result;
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
    if (!op->region->is_ready || op->only_compares_sizes)
        return false;
    schedule_rejoin(schedule);
    return true;
}

bool shm_op_run(struct shm_op *op)
{
    return schedule_is_blocking(op->schedule) ? run_now(op) : enqueue(op);
}
