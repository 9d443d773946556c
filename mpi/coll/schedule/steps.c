#include "mpi/coll/schedule/steps.h"

#include "mpi/coll/schedule/reduction.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/waiting.h"

enum step_kind {
    STEP_SEND,
    STEP_RECEIVE,
    STEP_WAIT,
    STEP_COPY,
    STEP_COMBINE,
    STEP_CALL,
    STEP_ATTEMPT,
};

struct schedule_step {
    struct schedule_step *next;
    enum step_kind kind;
    union {
        struct {
            struct transfer transfer;
            struct schedule *sleeper; /* if the transfer has a callback */
        };
        struct {
            struct payload to;
            struct payload from;
        } copy;
        struct {
            const struct reduction *reduction;
            const void *left;
            const void *right;
            void *out;
            MPI_Count count;
        } combine;
        struct {
            void (*function)(void *state);
            void *state;
        } call;
        struct {
            enum attempt_result (*poll)(void *state);
            bool (*arm_wakeup)(void *state);
            void *state;
            struct schedule_step *last_skipped; /* once it is done */
        } attempt;
    };
};

static bool is_message(const struct schedule_step *step)
{
    return step->kind == STEP_SEND || step->kind == STEP_RECEIVE;
}

void schedule_mismatch(struct schedule *schedule, int rank, size_t sent, size_t expected)
{
    if (!schedule->outcome.error)
        schedule->outcome = (struct outcome){
            .source = rank, .error = MPI_ERR_TRUNCATE, .size = expected, .detail = sent};
}

/* Cancels the messages under way: a live rank may have aborted too, and would never receive
 * them. */
bool schedule_abort_if_member_died(struct schedule *schedule)
{
    int peer = schedule->aborted ? -1 : failures_find_member(schedule->comm);
    if (peer < 0)
        return schedule->aborted;
    schedule->aborted = true;
    schedule->outcome = OUTCOME_EMPTY;
    schedule->outcome.error = MPI_ERR_PROC_ABORTED;
    schedule->outcome.detail = peer;
    for (struct schedule_step *step = schedule->oldest; step != schedule->next; step = step->next)
        if (is_message(step))
            transfer_cancel(&step->transfer);
    return true;
}

static void check_message(struct schedule *schedule, const struct schedule_step *step)
{
    const struct outcome *outcome = &step->transfer.outcome;
    size_t expected = step->transfer.payload.size;
    if (UNLIKELY(outcome->error) && !schedule->outcome.error)
        schedule->outcome = *outcome;
    else if (step->kind == STEP_RECEIVE && schedule->exact && outcome->size < expected)
        schedule_mismatch(schedule, outcome->source, outcome->size, expected);
}

/* Whether every message that has begun is done. */
static bool collect(struct schedule *schedule)
{
    for (; schedule->oldest != schedule->next; schedule->oldest = schedule->oldest->next) {
        if (!is_message(schedule->oldest))
            continue;
        if (!transfer_is_done(&schedule->oldest->transfer))
            return false;
        check_message(schedule, schedule->oldest);
    }
    return true;
}

static void copy(struct schedule *schedule, const struct payload *to, const struct payload *from)
{
    if (UNLIKELY(from->size > to->size))
        schedule_mismatch(schedule, schedule->comm->rank, from->size, to->size);
    payload_copy(to, from);
}

/* Returns whether the schedule can go past the attempt. */
static bool attempt(struct schedule *schedule, const struct schedule_step *step, bool *moved)
{
    if (!collect(schedule))
        return false;
    enum attempt_result result = step->attempt.poll(step->attempt.state);
    if (result == ATTEMPT_DONE)
        schedule->oldest = schedule->next = step->attempt.last_skipped;
    *moved |= result == ATTEMPT_PROGRESSED;
    return result == ATTEMPT_DONE || result == ATTEMPT_DECLINED;
}

static bool take(struct schedule *schedule, struct schedule_step *step, bool *moved)
{
    switch (step->kind) {
    case STEP_SEND:
        transfer_send(&step->transfer);
        break;
    case STEP_RECEIVE:
        transfer_receive(&step->transfer);
        break;
    case STEP_WAIT:
        return collect(schedule);
    case STEP_COPY:
        copy(schedule, &step->copy.to, &step->copy.from);
        break;
    case STEP_COMBINE:
        reduction_combine(step->combine.reduction, step->combine.left, step->combine.right,
                          step->combine.out, step->combine.count);
        break;
    case STEP_CALL:
        step->call.function(step->call.state);
        break;
    case STEP_ATTEMPT:
        return attempt(schedule, step, moved);
    }
    return true;
}

bool steps_take(struct schedule *schedule)
{
    bool moved = false;
    while (!schedule_is_aborted(schedule) && schedule->next) {
        if (!take(schedule, schedule->next, &moved))
            return moved;
        schedule->next = schedule->next->next;
        moved = true;
    }
    if (!collect(schedule))
        return moved;
    schedule->oldest = schedule->next = NULL;
    return true;
}

static void wake_sleeper(struct transfer *transfer)
{
    transfer->finished = NULL;
    schedule_wake(CONTAINER_OF(transfer, struct schedule_step, transfer)->sleeper);
}

/* The schedule is blocked by its oldest message or, with none under way, by an attempt. */
bool steps_arm_wakeup(struct schedule *schedule)
{
    struct schedule_step *step = schedule->oldest;
    if (step == schedule->next)
        return step->attempt.arm_wakeup && step->attempt.arm_wakeup(step->attempt.state);
    step->sleeper = schedule;
    step->transfer.finished = wake_sleeper;
    return true;
}

static struct schedule_step *add(struct schedule *schedule, enum step_kind kind)
{
    struct schedule_step *step = schedule->spare;
    if (step)
        schedule->spare = step->next;
    else
        step = schedule_allocate(schedule, sizeof *step);
    step->next = NULL;
    step->kind = kind;
    *schedule->end = step;
    schedule->end = &step->next;
    return step;
}

static struct payload keep(struct schedule *schedule, struct payload payload)
{
    schedule_hold(schedule, payload.type);
    return payload;
}

/* Two sends in a row to one rank can share a write to the network. */
static void announce_send(struct schedule *schedule, const struct comm *comm, int rank)
{
    if (!schedule->first)
        return;
    struct schedule_step *last = CONTAINER_OF(schedule->end, struct schedule_step, next);
    if (last->kind == STEP_SEND && last->transfer.comm == comm && last->transfer.rank == rank)
        last->transfer.more_follows = true;
}

void schedule_send(struct schedule *schedule, const struct team *team, int member,
                   struct payload payload)
{
    int rank = team_comm_rank(team, member);
    announce_send(schedule, team->comm, rank);
    transfer_init(&add(schedule, STEP_SEND)->transfer, team->comm, CONTEXT_COLLECTIVE, rank,
                  schedule->tag, keep(schedule, payload));
}

void schedule_receive(struct schedule *schedule, const struct team *team, int member,
                      struct payload payload)
{
    transfer_init(&add(schedule, STEP_RECEIVE)->transfer, team->comm, CONTEXT_COLLECTIVE,
                  team_comm_rank(team, member), schedule->tag, keep(schedule, payload));
}

static void take_all(struct schedule *schedule)
{
    struct backoff backoff = {0};
    schedule->oldest = schedule->next = schedule->first;
    for (steps_take(schedule); !steps_are_done(schedule); steps_take(schedule))
        vci_wait_for(schedule->comm->vci, &backoff, (struct awaited){.comm = schedule->comm});
    *schedule->end = schedule->spare;
    schedule->spare = schedule->first;
    schedule->first = NULL;
    schedule->end = &schedule->first;
}

void schedule_wait(struct schedule *schedule)
{
    if (!schedule->first)
        return;
    if (schedule_is_blocking(schedule))
        take_all(schedule);
    else
        add(schedule, STEP_WAIT);
}

/* Whether a step that is no message can be taken in place of being added. */
static bool acts_at_once(const struct schedule *schedule)
{
    return schedule_is_blocking(schedule) && !schedule->first && !schedule->aborted;
}

void schedule_copy(struct schedule *schedule, struct payload to, struct payload from)
{
    if (from.size == 0 || (to.base == from.base && to.type == from.type && to.size == from.size))
        return;
    if (acts_at_once(schedule)) {
        copy(schedule, &to, &from);
        return;
    }
    struct schedule_step *step = add(schedule, STEP_COPY);
    step->copy.to = keep(schedule, to);
    step->copy.from = keep(schedule, from);
}

void schedule_combine(struct schedule *schedule, const struct reduction *reduction,
                      const void *left, const void *right, void *out, MPI_Count count)
{
    if (count == 0)
        return;
    if (acts_at_once(schedule)) {
        reduction_combine(reduction, left, right, out, count);
        return;
    }
    struct schedule_step *step = add(schedule, STEP_COMBINE);
    step->combine.reduction = reduction;
    step->combine.left = left;
    step->combine.right = right;
    step->combine.out = out;
    step->combine.count = count;
}

void schedule_call(struct schedule *schedule, void (*call)(void *state), void *state)
{
    struct schedule_step *step = add(schedule, STEP_CALL);
    step->call.function = call;
    step->call.state = state;
}

void schedule_attempt(struct schedule *schedule, enum attempt_result (*poll)(void *state),
                      bool (*arm_wakeup)(void *state), void *state)
{
    struct schedule_step *step = add(schedule, STEP_ATTEMPT);
    step->attempt.poll = poll;
    step->attempt.arm_wakeup = arm_wakeup;
    step->attempt.state = state;
    step->attempt.last_skipped = step;
    schedule->attempt = step;
}

void schedule_rejoin(struct schedule *schedule)
{
    if (schedule->attempt)
        schedule->attempt->attempt.last_skipped = add(schedule, STEP_WAIT);
    else
        schedule_wait(schedule);
    schedule->attempt = NULL;
}
