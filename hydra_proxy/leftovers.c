#include "hydra_proxy/leftovers.h"

#include "base/text.h"
#include "process/family.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LINGER_SECONDS 3.0
/* Even after a crash, a `tee` behind the rank gets to pass on its last words. */
#define LAST_WORDS_SECONDS 0.3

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
        return LAST_WORDS_SECONDS;
    if (how == ENDING_SIGNAL && signal != SIGINT && signal != SIGQUIT)
        return INFINITY;
    return LINGER_SECONDS;
}

void leftovers_begin(struct leftovers *leftovers, enum ending how, int signal, const pid_t *groups,
                     size_t group_count)
{
    leftovers->how = how;
    leftovers->signal = signal;
    leftovers->deadline = loop_now() + seconds_allowed(how, signal);
    leftovers->name_holders_at = leftovers->deadline;
    leftovers->output_before = output_total(leftovers->output);
    for (size_t i = 0; i < group_count; i++)
        table_put(&leftovers->signalled, KEY_OF(groups[i]), leftovers);
}

void leftovers_free(struct leftovers *leftovers)
{
    table_free(&leftovers->signalled, NULL);
    table_free(&leftovers->pipes, NULL);
}

static bool holds_output(pid_t pid, void *arg)
{
    struct leftovers *leftovers = arg;
    if (leftovers->pipes.count == 0)
        output_name_pipes(leftovers->output, &leftovers->pipes);
    return pid != getpid() && leftovers->pipes.count > 0 && family_has_open(pid, &leftovers->pipes);
}

static bool is_daemon(struct leftovers *leftovers, pid_t pid)
{
    return getsid(pid) != getsid(0) && !holds_output(pid, leftovers);
}

/* For a process that was outside the ranks' groups, as the child of `timeout` is. */
static void signal_once(struct leftovers *leftovers, pid_t pid)
{
    pid_t group = getpgid(pid);
    if (table_get(&leftovers->signalled, KEY_OF(group)) ||
        table_put(&leftovers->signalled, KEY_OF(pid), leftovers))
        return;
    kill(group == pid ? -pid : pid, leftovers->signal);
}

static void name_them(const struct leftovers *leftovers, const char *what, const pid_t *pids,
                      size_t count)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s %zu leftover process%s:", what, count, count == 1 ? "" : "es");
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        struct process_facts facts = {.name = "?"};
        family_look_at(pids[i], &facts);
        buffer_printf(&text, "%s %s (pid %d)", i ? "," : "", facts.name, pids[i]);
    }
    if (count > NAMES_SHOWN)
        buffer_printf(&text, ", ...");
    node_say(leftovers->node, text.data);
    buffer_free(&text);
}

/* Returns true when it is time to give up. */
static bool kill_them(struct leftovers *leftovers, const pid_t *pids, size_t count)
{
    if (leftovers->killing_since == 0) {
        leftovers->killing_since = loop_now();
        if (leftovers->how == ENDING_FAILURE)
            name_them(leftovers, "ended", pids, count);
    }
    if (loop_now() - leftovers->killing_since > FAMILY_KILL_SECONDS) {
        name_them(leftovers, "could not end", pids, count);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        kill(pids[i], SIGKILL);
    return false;
}

/* Time in which we do not read a process's output is not time in which it could finish. */
static void allow_for_slow_reader(struct leftovers *leftovers)
{
    uint64_t late_output = output_total(leftovers->output) - leftovers->output_before;
    if (leftovers->how == ENDING_FAILURE && leftovers->killing_since == 0 &&
        output_is_stalled(leftovers->output) && late_output < LATE_OUTPUT_MAX)
        leftovers->deadline = loop_now() + LINGER_SECONDS;
}

bool leftovers_hold_output(struct leftovers *leftovers)
{
    if (leftovers->how != ENDING_SUCCESS || !output_has_writers(leftovers->output))
        return false;
    leftovers->deadline = loop_now() + LINGER_SECONDS; /* a holder may feed the others */
    if (loop_now() < leftovers->name_holders_at)
        return true;
    leftovers->name_holders_at = INFINITY;
    size_t count;
    pid_t *pids = family_select(holds_output, leftovers, &count);
    if (count > 0)
        name_them(leftovers, "waiting for the output of", pids, count);
    else
        node_say(leftovers->node, "waiting for a leftover process to close a rank's output");
    free(pids);
    return true;
}

/* A compressor that writes to a file is about to finish, and the caller's next command may read
 * that file, so all but daemons get a moment. */
static bool let_them_finish(struct leftovers *leftovers)
{
    size_t count;
    pid_t *pids = family_children(&count);
    size_t awaited = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_daemon(leftovers, pids[i]))
            pids[awaited++] = pids[i];
    }
    bool is_late = loop_now() >= leftovers->deadline;
    if (awaited > 0 && is_late)
        name_them(leftovers, "no longer waiting for", pids, awaited);
    free(pids);
    return awaited == 0 || is_late;
}

static bool end_them(struct leftovers *leftovers)
{
    allow_for_slow_reader(leftovers);
    size_t count;
    pid_t *pids = family_children(&count);
    bool waiting = false;
    for (size_t i = 0; i < count; i++) {
        if (is_daemon(leftovers, pids[i]))
            continue;
        if (leftovers->how == ENDING_SIGNAL)
            signal_once(leftovers, pids[i]);
        waiting = leftovers->killing_since == 0 && loop_now() < leftovers->deadline;
    }
    bool settled = count == 0 || (!waiting && kill_them(leftovers, pids, count));
    free(pids);
    return settled;
}

bool leftovers_settle(struct leftovers *leftovers)
{
    return leftovers->how == ENDING_SUCCESS ? let_them_finish(leftovers) : end_them(leftovers);
}
