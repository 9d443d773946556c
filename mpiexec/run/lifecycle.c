#include "mpiexec/run/lifecycle.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

/* timeout(1) signals its child and then its whole group, which is one request and not two. */
#define SAME_SIGNAL_SECONDS 0.1

/* How much later the messages from one node may arrive than those from another. */
#define NODE_LAG_SECONDS 0.5

/* The least time that the reader of our output gets to take more of it, once the job is ending. */
#define STALL_SECONDS_MIN 3.0

enum {
    LATER_FAILURES_SHOWN = 3,
    OPEN_MPI_PEER_LOST = 14, /* the code with which it aborts when a peer's socket closes */
};

/* The one place where the state changes. */
static void enter(struct lifecycle *lifecycle, enum run_state state, struct actions *actions)
{
    lifecycle->state = state;
    if (state == RUN_FINISHING)
        actions->ending = lifecycle->status == 0 ? ENDING_SUCCESS : ENDING_FAILURE;
    else
        actions->ending = state == RUN_INTERRUPTED ? ENDING_SIGNAL : ENDING_KILL;
    if (state == RUN_INTERRUPTED) {
        actions->starts_wait = true;
        actions->wait = lifecycle->grace;
    }
}

bool lifecycle_has_cause(const struct lifecycle *lifecycle)
{
    return lifecycle->state == RUN_INTERRUPTED || lifecycle->state == RUN_KILLING;
}

static void fail(struct lifecycle *lifecycle, int status, const struct error *cause,
                 struct actions *actions)
{
    if (lifecycle_has_cause(lifecycle))
        return;
    if (status != 0) /* MPI_Abort(0) does not undo an earlier failure */
        lifecycle->status = status;
    lifecycle->verdict = *cause;
    enter(lifecycle, RUN_KILLING, actions);
}

/* To be called before the failure is entered. IS_RUNNING: the rank is still counted as that. */
static void blame(struct lifecycle *lifecycle, struct proc proc, bool is_running)
{
    if (lifecycle_has_cause(lifecycle))
        return;
    lifecycle->has_culprit = true;
    lifecycle->culprit = proc;
    if (!lifecycle->is_awaiting)
        lifecycle->victims = lifecycle->running - (is_running && lifecycle->running > 0);
}

static int status_of(const struct run_event *event)
{
    if (event->fate == RANK_KILLED)
        return 128 + event->number;
    return event->number ? event->number : 1;
}

static void remember(struct lifecycle *lifecycle, const struct run_event *end)
{
    struct run_event *copy = memory_zeroed(1, sizeof *copy);
    *copy = *end;
    free(table_put(&lifecycle->abnormal_exits, KEY_OF(end->proc), copy));
}

/* The first such rank is named at once. The others often fail alike, so they are summed up. */
static void survive(struct lifecycle *lifecycle, int status, const struct error *text,
                    struct actions *actions)
{
    if (lifecycle->failures++ == 0)
        actions->notice = *text;
    if (status > lifecycle->status || lifecycle->failures == 1)
        lifecycle->worst = *text;
    if (status > lifecycle->status)
        lifecycle->status = status;
    actions->announce_death = lifecycle->policy == END_NEVER;
}

static bool exited_inside_mpi(const struct run_event *event)
{
    return event->fate == RANK_EXITED && event->in_mpi;
}

/* A wrapper script passes on the SIGPIPE of its program as an exit status. */
static bool is_broken_pipe(const struct run_event *event)
{
    return status_of(event) == 128 + SIGPIPE;
}

/* Whether a broken connection can make an MPI library die of this signal. */
static bool may_be_effect(int signal)
{
    return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGPIPE;
}

static void describe_end(const struct run_event *event, struct error *text)
{
    const char *circumstance = exited_inside_mpi(event) ? " without calling MPI_Finalize" : "";
    run_event_describe(event, circumstance, false, text);
}

static void blame_reporter(struct lifecycle *lifecycle, struct actions *actions)
{
    const struct awaited_cause *awaited = &lifecycle->awaited;
    blame(lifecycle, awaited->reporter, true);
    fail(lifecycle, awaited->status, &awaited->text, actions);
}

/* The lost rank has ended, and the job went on. If it ended badly, it is the cause, unless the
 * program was left to handle that and has chosen a status. Our library's is 1. */
static void blame_after_loss(struct lifecycle *lifecycle, struct actions *actions)
{
    const struct lost_rank *lost = &lifecycle->awaited.lost;
    const struct run_event *end = table_get(&lifecycle->abnormal_exits, KEY_OF(lost->proc));
    if (!end || (lifecycle->policy == END_NEVER && lifecycle->awaited.status != 1)) {
        blame_reporter(lifecycle, actions);
        return;
    }
    struct error text;
    describe_end(end, &text);
    blame(lifecycle, lost->proc, false);
    fail(lifecycle, status_of(end), &text, actions);
}

static bool is_awaited(const struct lifecycle *lifecycle, struct proc proc)
{
    const struct lost_rank *lost = &lifecycle->awaited.lost;
    return lifecycle->is_awaiting && lost->host && proc_equal(lost->proc, proc);
}

/* If we only guess that some rank was lost, and cannot name it, the wait is short. */
static void await_loss(struct lifecycle *lifecycle, struct lost_rank lost, struct actions *actions)
{
    actions->starts_wait = !lifecycle->is_awaiting || (lost.host && !lifecycle->awaited.lost.host);
    actions->wait = lost.is_guess && !lost.host ? NODE_LAG_SECONDS : lifecycle->grace;
    lifecycle->awaited.lost = lost;
    lifecycle->is_awaiting = true;
}

/* Deals with a failure that would end the job, if it is the effect of another rank's end. */
static bool is_effect(struct lifecycle *lifecycle, const struct run_event *event, int status,
                      const struct error *text, struct actions *actions)
{
    struct awaited_cause *awaited = &lifecycle->awaited;
    if (lifecycle->state != RUN_ACTIVE)
        return event->lost_a_peer;
    if (awaited->lost.host && !awaited->lost.is_guess && !is_awaited(lifecycle, event->proc))
        return true;
    if (!event->lost_a_peer)
        return table_get(&lifecycle->aborters, KEY_OF(event->proc));
    if (!lifecycle->is_awaiting) {
        *awaited = (struct awaited_cause){.reporter = event->proc, .status = status, .text = *text};
        lifecycle->victims = lifecycle->running - (!event->lost.has_left && lifecycle->running > 0);
    }
    await_loss(lifecycle, event->lost, actions);
    const struct run_event *known = table_get(&lifecycle->abnormal_exits, KEY_OF(event->lost.proc));
    if (event->lost.has_left && !(known && known->fate == RANK_HUNG_UP))
        blame_after_loss(lifecycle, actions);
    return true;
}

static void stop_awaiting(struct lifecycle *lifecycle, struct actions *actions)
{
    const struct lost_rank *lost = &lifecycle->awaited.lost;
    if (!lost->host) {
        blame_reporter(lifecycle, actions);
        return;
    }
    struct error text;
    error_set(&text,
              "%s was lost to other ranks, but still ran after the --grace of %g s: its program "
              "has died under a wrapper, or cannot be reached",
              run_event_name_rank(lost->proc, lost->host).text, lifecycle->grace);
    blame(lifecycle, lost->proc, true);
    fail(lifecycle, 1, &text, actions);
}

static void on_bad_end(struct lifecycle *lifecycle, const struct run_event *event,
                       struct actions *actions)
{
    struct error text;
    describe_end(event, &text);
    bool fatal = lifecycle->policy == END_ALWAYS ||
                 (lifecycle->policy == END_IF_NEEDED &&
                  (exited_inside_mpi(event) || event->fate == RANK_KILLED));
    if (!fatal) {
        survive(lifecycle, status_of(event), &text, actions);
        return;
    }
    if (is_effect(lifecycle, event, status_of(event), &text, actions))
        return;
    blame(lifecycle, event->proc, true);
    /* A scheduler signals all processes, and this may be the first that we hear of it. */
    if (lifecycle->in_allocation && event->fate == RANK_KILLED && event->number == SIGTERM) {
        lifecycle->status = status_of(event);
        lifecycle->verdict = text;
        actions->signal = SIGTERM;
        enter(lifecycle, RUN_INTERRUPTED, actions);
        return;
    }
    if (is_broken_pipe(event))
        lifecycle->provisional_cause = PROVISIONAL_CAUSE_BROKEN_PIPE;
    else if (event->fate == RANK_KILLED && may_be_effect(event->number))
        lifecycle->provisional_cause = PROVISIONAL_CAUSE_CRASH;
    fail(lifecycle, status_of(event), &text, actions);
}

/* The cause that was heard of first is still mentioned, since we cannot be sure. */
static void overrule(struct lifecycle *lifecycle, struct proc culprit, int status,
                     struct error *text)
{
    error_advise(text, "at the same moment, %s", lifecycle->verdict.text);
    lifecycle->verdict = *text;
    lifecycle->status = status;
    lifecycle->culprit = culprit;
    lifecycle->provisional_cause = PROVISIONAL_CAUSE_NONE;
}

static bool disconnected_first(const struct lifecycle *lifecycle, struct proc proc)
{
    return lifecycle->disconnected.host && proc_equal(lifecycle->disconnected.proc, proc);
}

/* Whether END is a likelier cause of the failure than the one that we have. An
 * abort makes other ranks crash or fail, but not exit with 0 in the middle of MPI. */
static bool outranks_cause(const struct lifecycle *lifecycle, const struct run_event *end)
{
    if (end->killed_by_us || end->lost_a_peer || table_get(&lifecycle->aborters, KEY_OF(end->proc)))
        return false;
    bool by_sigkill = end->fate == RANK_KILLED && end->number == SIGKILL;
    bool is_fatal = end->fate == RANK_KILLED || exited_inside_mpi(end);
    switch (lifecycle->provisional_cause) {
    case PROVISIONAL_CAUSE_CRASH:
        return (end->fate == RANK_KILLED && !may_be_effect(end->number)) ||
               (is_fatal && !is_broken_pipe(end) && disconnected_first(lifecycle, end->proc));
    case PROVISIONAL_CAUSE_ABORT:
        return by_sigkill || (exited_inside_mpi(end) && end->number == 0);
    case PROVISIONAL_CAUSE_BROKEN_PIPE:
        return is_fatal && !is_broken_pipe(end);
    default:
        return false;
    }
}

static void count_down(struct lifecycle *lifecycle, uint64_t ranks, struct actions *actions)
{
    lifecycle->running -= ranks;
    if (lifecycle->running == 0 && lifecycle->is_awaiting)
        blame_reporter(lifecycle, actions);
    if (lifecycle->running > 0 || lifecycle->state != RUN_ACTIVE)
        return;
    if (lifecycle->failures > 1)
        error_set(&lifecycle->verdict, "%llu ranks failed in all; the worst: %s",
                  (unsigned long long)lifecycle->failures, lifecycle->worst.text);
    enter(lifecycle, RUN_FINISHING, actions);
}

static void on_rank_ended(struct lifecycle *lifecycle, const struct run_event *event,
                          struct actions *actions)
{
    if (outranks_cause(lifecycle, event)) {
        struct error text;
        describe_end(event, &text);
        overrule(lifecycle, event->proc, status_of(event), &text);
        if (is_broken_pipe(event))
            lifecycle->provisional_cause = PROVISIONAL_CAUSE_BROKEN_PIPE;
    }
    if (lifecycle->state != RUN_ACTIVE)
        return;
    bool clean = event->fate == RANK_EXITED && event->number == 0 && !event->in_mpi;
    if (!clean)
        remember(lifecycle, event);
    if (event->fate == RANK_HUNG_UP)
        return;
    if (disconnected_first(lifecycle, event->proc))
        lifecycle->disconnected.host = NULL;
    if (!clean)
        on_bad_end(lifecycle, event, actions);
    if (is_awaited(lifecycle, event->proc))
        blame_after_loss(lifecycle, actions);
    count_down(lifecycle, 1, actions);
}

static void on_fence_broken(struct lifecycle *lifecycle, const struct run_event *event,
                            struct actions *actions)
{
    /* With every rank gone, nobody waits any more. */
    if (lifecycle->state != RUN_ACTIVE)
        return;
    const struct run_event *known = table_get(&lifecycle->abnormal_exits, KEY_OF(event->proc));
    struct run_event clean = {.proc = event->proc, .host = event->host, .fate = RANK_EXITED};
    const struct run_event *end = known ? known : &clean;
    struct error text;
    run_event_describe(end, ", but other ranks wait for it", false, &text);
    if (!known)
        error_advise(&text, "every rank must call MPI_Init and MPI_Finalize");
    if (is_effect(lifecycle, event, status_of(end), &text, actions))
        return;
    blame(lifecycle, event->proc, end->fate == RANK_HUNG_UP);
    fail(lifecycle, status_of(end), &text, actions);
}

/* Other libraries do not say whom they have lost, but abort with codes of their own. Open MPI's
 * nearly always means a loss, and MPICH's large ones stand for any error. */
static struct run_event with_guessed_loss(const struct lifecycle *lifecycle,
                                          const struct run_event *abort)
{
    struct run_event event = *abort;
    bool is_reaction = event.by_pmix && event.number == OPEN_MPI_PEER_LOST;
    bool may_be = event.number > 0xff && lifecycle->disconnected.host;
    if (!event.lost_a_peer && (is_reaction || may_be) &&
        !disconnected_first(lifecycle, event.proc)) {
        event.lost_a_peer = true;
        event.lost = lifecycle->disconnected;
        event.lost.is_guess = true;
    }
    return event;
}

static void on_disconnected(struct lifecycle *lifecycle, const struct run_event *event,
                            struct actions *actions)
{
    if (lifecycle->state != RUN_ACTIVE || lifecycle->disconnected.host ||
        table_get(&lifecycle->aborters, KEY_OF(event->proc)))
        return;
    lifecycle->disconnected =
        (struct lost_rank){.proc = event->proc, .host = event->host, .is_guess = true};
    if (lifecycle->is_awaiting && !lifecycle->awaited.lost.host)
        await_loss(lifecycle, lifecycle->disconnected, actions);
}

static void on_abort(struct lifecycle *lifecycle, const struct run_event *event,
                     struct actions *actions)
{
    int low_byte = event->number & 0xff;
    int status = low_byte == 0 && event->number != 0 ? 1 : low_byte;
    struct error text;
    error_set(&text, "%s called MPI_Abort with code %d",
              run_event_name_rank(event->proc, event->host).text, event->number);
    /* MPICH 5 always sends the same word, and MVAPICH repeats what we have just said. */
    bool informative = *event->text && !text_equal(event->text, "abort") &&
                       !text_after(event->text, "application called MPI_Abort");
    if (informative)
        error_advise(&text, "it said: %s", event->text);
    struct run_event explained = with_guessed_loss(lifecycle, event);
    bool was_effect = is_effect(lifecycle, &explained, status, &text, actions);
    table_put(&lifecycle->aborters, KEY_OF(event->proc), lifecycle);
    if (was_effect)
        return;
    /* A rank can crash on its connection to one that aborts, unless that one holds still. It can as
     * well be the other way round, but a library's own codes are larger. */
    bool is_own_code = event->number > 0 && event->number == low_byte;
    bool has_crashed = lifecycle->provisional_cause == PROVISIONAL_CAUSE_CRASH ||
                       lifecycle->provisional_cause == PROVISIONAL_CAUSE_BROKEN_PIPE;
    if (has_crashed && is_own_code && !event->by_pmix)
        overrule(lifecycle, event->proc, status, &text);
    if (!lifecycle_has_cause(lifecycle) && event->number != 0)
        lifecycle->provisional_cause = PROVISIONAL_CAUSE_ABORT;
    blame(lifecycle, event->proc, true);
    fail(lifecycle, status, &text, actions);
}

/* After the first cause this still needs saying, since a lost node may have ranks left on it. */
static void on_failed(struct lifecycle *lifecycle, const struct run_event *event,
                      struct actions *actions)
{
    struct error text;
    error_set(&text, "%s", event->text);
    if (lifecycle_has_cause(lifecycle) && lifecycle->later_failures++ < LATER_FAILURES_SHOWN)
        actions->notice = text;
    if (!lifecycle_has_cause(lifecycle) && event->type == EVENT_NODE_LOST)
        lifecycle->victims = lifecycle->running;
    fail(lifecycle, 1, &text, actions);
}

static void interrupt(struct lifecycle *lifecycle, const struct run_event *event,
                      struct actions *actions)
{
    struct signal_name name = signals_name(event->number);
    if (event->host) {
        error_set(&lifecycle->verdict, "the proxy on %s got %s", event->host, name.text);
    } else {
        error_set(&lifecycle->verdict, "interrupted by %s", name.text);
        lifecycle->interrupted_by = event->number;
    }
    lifecycle->status = 128 + event->number;
    actions->signal = event->number;
    enter(lifecycle, RUN_INTERRUPTED, actions);
}

/* A reader may be busy with what it has taken, but someone who presses a key is waiting. */
static double stall_limit(const struct lifecycle *lifecycle, int signal)
{
    bool by_key = signal == SIGINT || signal == SIGQUIT;
    return by_key ? STALL_SECONDS_MIN : MAX(STALL_SECONDS_MIN, lifecycle->grace);
}

static void on_signal(struct lifecycle *lifecycle, const struct run_event *event,
                      struct actions *actions)
{
    /* The scheduler follows its SIGTERM with a SIGKILL when the site's own grace period is over. */
    actions->cancels_wait =
        event->number == SIGTERM && lifecycle->in_allocation && lifecycle->is_default_grace;
    bool is_echo = event->number == lifecycle->last_signal &&
                   event->time - lifecycle->signal_time < SAME_SIGNAL_SECONDS;
    /* What signals one proxy usually signals them all. */
    if (is_echo || (event->host && lifecycle_has_cause(lifecycle)))
        return;
    lifecycle->last_signal = event->number;
    lifecycle->signal_time = event->time;
    actions->stall_limit = stall_limit(lifecycle, event->number);
    if (!lifecycle_has_cause(lifecycle))
        interrupt(lifecycle, event, actions);
    else if (lifecycle->state == RUN_KILLING && event->number == SIGINT)
        actions->drops_output = true;
    else if (event->number == SIGINT)
        enter(lifecycle, RUN_KILLING, actions);
    else
        actions->signal = event->number;
}

static void on_grace_over(struct lifecycle *lifecycle, struct actions *actions)
{
    if (lifecycle->state == RUN_ACTIVE && lifecycle->is_awaiting) {
        stop_awaiting(lifecycle, actions);
        return;
    }
    if (lifecycle->state != RUN_INTERRUPTED)
        return;
    error_set(&actions->notice, "killing what still runs after the --grace of %g s",
              lifecycle->grace);
    enter(lifecycle, RUN_KILLING, actions);
}

static void on_write_failed(struct lifecycle *lifecycle, const struct run_event *event,
                            struct actions *actions)
{
    if (!lifecycle->write_failure.text[0]) {
        error_set(&lifecycle->write_failure, "%s", event->text);
        actions->notice = lifecycle->write_failure;
    }
    if (lifecycle->status == 0)
        lifecycle->status = 1;
}

struct actions lifecycle_step(struct lifecycle *lifecycle, const struct run_event *event)
{
    struct actions actions = {0};
    struct error text;
    switch (event->type) {
    case EVENT_RANKS_ADDED:
        lifecycle->running += (uint64_t)event->number;
        break;
    case EVENT_RANKS_DROPPED:
        if (lifecycle->disconnected.proc.job == event->proc.job)
            lifecycle->disconnected.host = NULL;
        count_down(lifecycle, (uint64_t)event->number, &actions);
        break;
    case EVENT_NOTHING_TO_RUN:
        if (lifecycle->state == RUN_ACTIVE)
            enter(lifecycle, RUN_FINISHING, &actions);
        break;
    case EVENT_RANK_ENDED:
        on_rank_ended(lifecycle, event, &actions);
        break;
    case EVENT_RANK_FAILED:
        run_event_describe(event, "", false, &text);
        fail(lifecycle, event->number ? event->number : 1, &text, &actions);
        break;
    case EVENT_RANK_ABORTED:
        on_abort(lifecycle, event, &actions);
        break;
    case EVENT_RANK_DISCONNECTED:
        on_disconnected(lifecycle, event, &actions);
        break;
    case EVENT_FENCE_BROKEN:
        on_fence_broken(lifecycle, event, &actions);
        break;
    case EVENT_NODE_LOST:
    case EVENT_FAILED:
        on_failed(lifecycle, event, &actions);
        break;
    case EVENT_SIGNALLED:
        on_signal(lifecycle, event, &actions);
        break;
    case EVENT_GRACE_OVER:
        on_grace_over(lifecycle, &actions);
        break;
    case EVENT_TIMED_OUT:
        error_set(&text, "the job ran past its time limit of %g s", lifecycle->timeout);
        fail(lifecycle, STATUS_TIMED_OUT, &text, &actions);
        actions.stall_limit = stall_limit(lifecycle, 0);
        break;
    case EVENT_DEADLOCKED:
        error_set(&text, "%s", event->text);
        fail(lifecycle, STATUS_DEADLOCKED, &text, &actions);
        break;
    case EVENT_READER_GONE:
        error_set(&text, "ending the job, since the reader of its %s has gone", event->text);
        fail(lifecycle, 128 + SIGPIPE, &text, &actions);
        break;
    case EVENT_WRITE_FAILED:
        on_write_failed(lifecycle, event, &actions);
        break;
    }
    return actions;
}

const char *lifecycle_take_verdict(struct lifecycle *lifecycle)
{
    if (lifecycle->verdict_taken || !lifecycle->verdict.text[0])
        return NULL;
    lifecycle->verdict_taken = true;
    lifecycle->provisional_cause = PROVISIONAL_CAUSE_NONE;
    if (lifecycle->victims > 0)
        error_advise(&lifecycle->verdict, "that ended %llu %srank%s",
                     (unsigned long long)lifecycle->victims, lifecycle->has_culprit ? "other " : "",
                     text_plural(lifecycle->victims));
    return lifecycle->verdict.text;
}

const char *lifecycle_cause(const struct lifecycle *lifecycle)
{
    const struct error *causes[] = {&lifecycle->verdict, &lifecycle->worst,
                                    &lifecycle->write_failure};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i]->text[0])
            return causes[i]->text;
    }
    return NULL;
}

void lifecycle_free(struct lifecycle *lifecycle)
{
    table_free(&lifecycle->aborters, NULL);
    table_free(&lifecycle->abnormal_exits, free);
}
