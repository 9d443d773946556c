#include "hydra_proxy/ranks/orphans.h"

#include "base/text.h"
#include "process/descendants.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LINGER_SECONDS 3.0
/* Even after a crash, a `tee` behind the rank gets to pass on its last lines. */
#define LAST_OUTPUT_SECONDS 0.3

enum {
    NAMES_SHOWN = 4,
    LATE_OUTPUT_MAX = 4 << 20, /* that a slow reader is waited for */
};

/* A wrapper script dies of SIGTERM at once, while the program under it may be writing a
 * checkpoint; that gets the whole grace period. After SIGINT a shell waits for its foreground
 * command, and what it ran in the background ignores the signal. */
static double seconds_allowed(enum ending how, int signal)
{
    if (how == ENDING_KILL)
        return LAST_OUTPUT_SECONDS;
    if (how == ENDING_SIGNAL && signal != SIGINT && signal != SIGQUIT)
        return INFINITY;
    return LINGER_SECONDS;
}

static void note_signalled(void *arg, struct proc proc UNUSED, pid_t group)
{
    struct orphans *orphans = arg;
    table_put(&orphans->signalled, KEY_OF(group), orphans);
}

void orphans_begin(struct orphans *orphans, enum ending how, int signal, const struct ranks *ranks)
{
    orphans->how = how;
    orphans->signal = signal;
    orphans->deadline = loop_now() + seconds_allowed(how, signal);
    orphans->name_holders_at = orphans->deadline;
    orphans->output_before = output_total(orphans->output);
    ranks_each(ranks, note_signalled, orphans);
}

void orphans_free(struct orphans *orphans)
{
    table_free(&orphans->signalled, NULL);
    table_free(&orphans->pipes, NULL);
}

static bool holds_output(pid_t pid, void *arg)
{
    struct orphans *orphans = arg;
    if (orphans->pipes.count == 0)
        output_name_pipes(orphans->output, &orphans->pipes);
    return pid != getpid() && orphans->pipes.count > 0 &&
           descendants_has_open(pid, &orphans->pipes);
}

static bool is_daemon(struct orphans *orphans, pid_t pid)
{
    return getsid(pid) != getsid(0) && !holds_output(pid, orphans);
}

/* For a process that was outside the ranks' groups, as the child of `timeout` is. */
static void signal_once(struct orphans *orphans, pid_t pid)
{
    pid_t group = getpgid(pid);
    if (table_get(&orphans->signalled, KEY_OF(group)) ||
        table_put(&orphans->signalled, KEY_OF(pid), orphans))
        return;
    kill(group == pid ? -pid : pid, orphans->signal);
}

static void report_names(const struct orphans *orphans, const char *what, const pid_t *pids,
                         size_t count)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s %zu leftover process%s:", what, count, count == 1 ? "" : "es");
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        struct process_status facts = {.name = "?"};
        descendants_read_status(pids[i], &facts);
        buffer_printf(&text, "%s %s (pid %d)", i ? "," : "", facts.name, pids[i]);
    }
    if (count > NAMES_SHOWN)
        buffer_printf(&text, ", ...");
    node_send_notice(orphans->node, text.data);
    buffer_free(&text);
}

/* Returns true when it is time to give up. */
static bool kill_them(struct orphans *orphans, const pid_t *pids, size_t count)
{
    if (orphans->killing_since == 0) {
        orphans->killing_since = loop_now();
        if (orphans->how == ENDING_FAILURE)
            report_names(orphans, "ended", pids, count);
    }
    if (loop_now() - orphans->killing_since > DESCENDANTS_KILL_SECONDS) {
        report_names(orphans, "could not end", pids, count);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        kill(pids[i], SIGKILL);
    return false;
}

/* Time in which we do not read a process's output is not time in which it could finish. */
static void allow_for_slow_reader(struct orphans *orphans)
{
    uint64_t late_output = output_total(orphans->output) - orphans->output_before;
    if (orphans->how == ENDING_FAILURE && orphans->killing_since == 0 &&
        output_is_stalled(orphans->output) && late_output < LATE_OUTPUT_MAX)
        orphans->deadline = loop_now() + LINGER_SECONDS;
}

bool orphans_hold_output(struct orphans *orphans)
{
    if (orphans->how != ENDING_SUCCESS || !output_has_writers(orphans->output))
        return false;
    orphans->deadline = loop_now() + LINGER_SECONDS; /* a holder may feed the others */
    if (loop_now() < orphans->name_holders_at)
        return true;
    orphans->name_holders_at = INFINITY;
    size_t count;
    pid_t *pids = descendants_select(holds_output, orphans, &count);
    if (count > 0)
        report_names(orphans, "waiting for the output of", pids, count);
    else
        node_send_notice(orphans->node, "waiting for a leftover process to close a rank's output");
    free(pids);
    return true;
}

/* A compressor that writes to a file is about to finish, and the caller's next command may read
 * that file, so all but daemons get a moment. */
static bool let_them_finish(struct orphans *orphans)
{
    size_t count;
    pid_t *pids = descendants_children(&count);
    size_t awaited = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_daemon(orphans, pids[i]))
            pids[awaited++] = pids[i];
    }
    bool is_late = loop_now() >= orphans->deadline;
    if (awaited > 0 && is_late)
        report_names(orphans, "no longer waiting for", pids, awaited);
    free(pids);
    return awaited == 0 || is_late;
}

static bool end_them(struct orphans *orphans)
{
    allow_for_slow_reader(orphans);
    size_t count;
    pid_t *pids = descendants_children(&count);
    bool waiting = false;
    for (size_t i = 0; i < count; i++) {
        if (is_daemon(orphans, pids[i]))
            continue;
        if (orphans->how == ENDING_SIGNAL)
            signal_once(orphans, pids[i]);
        waiting = orphans->killing_since == 0 && loop_now() < orphans->deadline;
    }
    bool settled = count == 0 || (!waiting && kill_them(orphans, pids, count));
    free(pids);
    return settled;
}

bool orphans_settle(struct orphans *orphans)
{
    return orphans->how == ENDING_SUCCESS ? let_them_finish(orphans) : end_them(orphans);
}
