#include "mpiexec/scheduler/job_steps.h"

#include "base/connection.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "control/trace.h"
#include "process/descriptors.h"
#include "process/program.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

/* srun goes on when one task fails. Others that are just checking in get this long. */
#define AFTER_COMPLAINT_SECONDS 2.0
#define KILL_SECONDS 1.0

enum {
    MESSAGES_KEPT = 4096 /* the first words name the cause, and the rest only its effects */
};

struct job_step {
    struct job_steps *steps;
    char *name;
    pid_t pid; /* 0 once reaped */
    uint32_t *nodes;
    size_t node_count;
    struct connection *output;
    struct buffer messages;
    struct event *complained;
};

struct job_steps {
    struct event_base *loop;
    const struct starter *starter;
    const struct job_steps_host *host;
    void *arg;
    struct job_step **all;
    size_t count;
    struct table by_pid; /* those that run */
    struct event *deadline;
    int next_signal;
};

/* srun's notices would read as the cause, so they are left out where anything else follows. The
 * last of them may be why a step has not started, except for one that any step can draw. */
static struct bytes skip_notices(struct bytes messages)
{
    while (messages.len > 0) {
        struct bytes rest = messages;
        struct bytes line = bytes_split(&rest, '\n');
        bool is_notice = bytes_contain(line, "srun: ") && !bytes_contain(line, "error") &&
                         !bytes_contain(line, "fatal");
        if (!is_notice || (rest.len == 0 && !bytes_contain(line, "lacks support for cpu binding")))
            break;
        messages = rest;
    }
    return messages;
}

/* As in "srun: error: n3: task 2: Killed" and "n[3-4]: tasks 2-3: ...", but not "task/cgroup". */
static bool names_failed_task(const char *messages)
{
    return strstr(messages, ": task ") || strstr(messages, ": tasks ");
}

static void quote(const struct job_step *step, struct error *err)
{
    struct excerpt said = text_excerpt(skip_notices(buffer_bytes(&step->messages)));
    struct error before = *err;
    if (said.text[0])
        error_set(err, "%s (%s)", before.text, said.text);
}

static void report(const struct job_step *step, struct error *what)
{
    const struct job_steps *steps = step->steps;
    quote(step, what);
    steps->host->failed(steps->arg, step->nodes, step->node_count, what->text);
}

static void on_complained(void *arg)
{
    const struct job_step *step = arg;
    struct error what;
    error_set(&what, "%s says that a proxy failed", step->name);
    report(step, &what);
}

static void on_output(void *arg)
{
    struct job_step *step = arg;
    struct bytes text = connection_input(step->output);
    buffer_append(&step->messages,
                  (struct bytes){text.data, MIN(text.len, MESSAGES_KEPT - step->messages.len)});
    connection_consume(step->output, text.len);
    if (!step->complained && names_failed_task(buffer_text(&step->messages))) {
        step->complained = loop_timer(step->steps->loop, on_complained, step);
        loop_after(step->complained, AFTER_COMPLAINT_SECONDS);
    }
}

/* SIGTERM first, so that the scheduler hears that its step is over. */
static void on_deadline(void *arg)
{
    struct job_steps *steps = arg;
    for (size_t i = 0; i < steps->count; i++) {
        if (steps->all[i]->pid > 0)
            kill(-steps->all[i]->pid, steps->next_signal);
    }
    steps->next_signal = SIGKILL;
    loop_after(steps->deadline, KILL_SECONDS);
}

struct job_steps *job_steps_create(struct event_base *loop, const struct starter *starter,
                                   const struct job_steps_host *host, void *arg)
{
    struct job_steps *steps = memory_zeroed(1, sizeof *steps);
    *steps = (struct job_steps){.loop = loop, .starter = starter, .host = host, .arg = arg};
    steps->deadline = loop_timer(loop, on_deadline, steps);
    return steps;
}

void job_steps_destroy(struct job_steps *steps)
{
    if (!steps)
        return;
    for (size_t i = 0; i < steps->count; i++) {
        struct job_step *step = steps->all[i];
        connection_destroy(step->output);
        loop_forget(&step->complained);
        buffer_free(&step->messages);
        free(step->nodes);
        free(step->name);
        free(step);
    }
    free(steps->all);
    table_free(&steps->by_pid, NULL);
    loop_forget(&steps->deadline);
    free(steps);
}

static pid_t run(const struct job_steps *steps, const struct scheduler_command *command, int output,
                 struct error *err)
{
    char *program = program_find_in_path(command->argv.items[0], err);
    if (!program)
        return error_advise(err, "-launcher ssh does without it");
    /* If we die, proxies clean up and exit by themselves, which a harder signal to srun would cut
     * short. This one ends an srun that is still waiting for its step. */
    struct start_plan plan = {
        .program = program,
        .argv = command->argv.items,
        .envp = command->env.items,
        .stdio = {-1, output, output},
        .death_signal = SIGINT,
        .leave_terminal = true,
    };
    trace_command(NULL, plan.argv);
    pid_t pid = process_start(steps->starter, &plan, err);
    free(program);
    return pid;
}

int job_steps_start(struct job_steps *steps, const struct scheduler_command *command,
                    const uint32_t *nodes, size_t count, struct error *err)
{
    struct pair output = PAIR_NONE;
    pid_t pid = -1;
    if (pair_open(&output, PAIR_FROM_CHILD, err) == 0)
        pid = run(steps, command, output.theirs, err);
    if (pid < 0) {
        pair_close(&output);
        return -1;
    }
    struct job_step *step = memory_zeroed(1, sizeof *step);
    *step = (struct job_step){.steps = steps, .pid = pid, .node_count = count};
    step->name = text_copy(text_basename(command->argv.items[0]));
    step->nodes = memcpy(memory_zeroed(count, sizeof *nodes), nodes, count * sizeof *nodes);
    step->output = connection_create(steps->loop, pair_keep_ours(&output), -1, on_output, step);
    steps->all = memory_grow(steps->all, steps->count, sizeof step);
    steps->all[steps->count++] = step;
    table_put(&steps->by_pid, KEY_OF(pid), step);
    return 0;
}

/* Whatever the status: pbsdsh exits with 0 when its task has failed. */
bool job_steps_reaped(struct job_steps *steps, pid_t pid, int wait_status)
{
    struct job_step *step = table_remove(&steps->by_pid, KEY_OF(pid));
    if (!step)
        return false;
    step->pid = 0;
    while (step->messages.len < MESSAGES_KEPT && connection_read_now(step->output))
        on_output(step);
    connection_destroy(step->output);
    step->output = NULL;
    loop_forget(&step->complained);

    struct error what;
    if (WIFSIGNALED(wait_status))
        error_set(&what, "%s was killed by %s", step->name,
                  signals_name(WTERMSIG(wait_status)).text);
    else
        error_set(&what, "%s exited with status %d", step->name, WEXITSTATUS(wait_status));
    report(step, &what);
    if (job_steps_all_ended(steps))
        steps->host->all_ended(steps->arg);
    return true;
}

static struct job_step *step_for(const struct job_steps *steps, uint32_t node)
{
    for (size_t i = 0; i < steps->count; i++) {
        for (size_t k = 0; k < steps->all[i]->node_count; k++) {
            if (steps->all[i]->nodes[k] == node)
                return steps->all[i];
        }
    }
    return NULL;
}

void job_steps_quote(const struct job_steps *steps, uint32_t node, struct error *err)
{
    const struct job_step *step = step_for(steps, node);
    if (step)
        quote(step, err);
}

void job_steps_give_up(struct job_steps *steps, uint32_t node)
{
    struct job_step *step = step_for(steps, node);
    if (!step)
        return;
    step->node_count = 0;
    if (step->pid > 0)
        kill(-step->pid, SIGTERM);
}

void job_steps_end(struct job_steps *steps, double seconds)
{
    if (steps->next_signal)
        return;
    steps->next_signal = SIGTERM;
    loop_after(steps->deadline, seconds);
}

bool job_steps_all_ended(const struct job_steps *steps)
{
    return steps->by_pid.count == 0;
}
