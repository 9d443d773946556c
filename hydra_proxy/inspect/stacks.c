#include "hydra_proxy/inspect/stacks.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/inspect/backtrace.h"
#include "hydra_proxy/inspect/stack_tool.h"
#include "process/descendants.h"
#include "process/program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TRACERS_MAX = 8,
    OUTPUT_MAX = 256 << 10,
};

/* One run of the tool. The entry is free once it has been reaped and its output has ended. */
struct tracer {
    struct stacks *stacks;
    struct stack_target target;
    pid_t pid;
    struct connection *output;
    bool was_killed;
};

struct stacks {
    struct node *node;
    stacks_callback *done;
    void *arg;
    struct event *advance;
    struct event *deadline;
    struct tracer tracers[TRACERS_MAX];

    char *tool; /* NULL if there is none */
    bool is_collecting;
    struct stack_target *targets;
    size_t count;
    size_t next;
    struct census census;
};

static void note(struct stacks *stacks, struct proc proc, enum census_state state, const char *text)
{
    census_add(&stacks->census,
               (struct census_group){.state = state, .job = proc.job, .text = text},
               (struct id_range){proc.rank, proc.rank});
}

static void close_output(struct tracer *tracer)
{
    connection_destroy(tracer->output);
    tracer->output = NULL;
}

static void on_output(void *arg)
{
    struct tracer *tracer = arg;
    struct bytes output = connection_input(tracer->output);
    if (!connection_ended(tracer->output) && output.len < OUTPUT_MAX)
        return;
    struct buffer text = {0};
    bool found = backtrace_summarise(output, &text);
    if (!found)
        stack_tool_explain(tracer->target.pid, output, &text);
    note(tracer->stacks, tracer->target.proc, found ? CENSUS_STACK : CENSUS_NO_STACK, text.data);
    buffer_free(&text);
    close_output(tracer);
    loop_soon(tracer->stacks->advance);
}

/* The system's debugging information would make gdb several times slower. */
static pid_t run_tool(const struct stacks *stacks, pid_t target, int *output, struct error *err)
{
    char id[16];
    snprintf(id, sizeof id, "%d", target);
    /* clang-format off */
    char *gdb[] = {
        stacks->tool, "-batch", "-nx", "-p", id,
        "-iex", "set auto-load off",
        "-iex", "set debug-file-directory",
        "-iex", "set print frame-arguments none",
        "-ex", "bt 256",
        NULL,
    };
    /* clang-format on */
    char *eu_stack[] = {stacks->tool, "-1", "-p", id, NULL};
    char *unwinder[] = {stacks->tool, id, NULL};
    const char *name = text_basename(stacks->tool);
    char **argv = text_equal(name, "gdb")        ? gdb
                  : text_equal(name, "eu-stack") ? eu_stack
                                                 : unwinder;
    return stack_tool_start(stacks->node, argv, output, err);
}

static void start(struct stacks *stacks, struct tracer *tracer, struct stack_target target)
{
    if (!stacks->tool) {
        note(stacks, target.proc, CENSUS_NO_STACK,
             "neither eu-stack nor gdb is in the node's PATH");
        return;
    }
    target.pid = descendants_unwrap(target.pid);
    struct process_status facts;
    if (!descendants_read_status(target.pid, &facts) || facts.is_stopped)
        return;
    struct error err;
    int output;
    pid_t pid = run_tool(stacks, target.pid, &output, &err);
    if (pid > 0) {
        *tracer = (struct tracer){.stacks = stacks, .target = target, .pid = pid};
        tracer->output = connection_create(stacks->node->loop, output, -1, on_output, tracer);
    } else {
        note(stacks, target.proc, CENSUS_NO_STACK, text_excerpt(bytes_of(err.text)).text);
    }
}

static void finish(void *arg)
{
    struct stacks *stacks = arg;
    const char *late = "the time ran out";
    for (size_t i = 0; i < TRACERS_MAX; i++) {
        if (stacks->tracers[i].output)
            note(stacks, stacks->tracers[i].target.proc, CENSUS_NO_STACK, late);
    }
    for (; stacks->next < stacks->count; stacks->next++)
        note(stacks, stacks->targets[stacks->next].proc, CENSUS_NO_STACK, late);
    stacks->done(stacks->arg, &stacks->census);
    stacks_cancel(stacks);
}

static void advance(void *arg)
{
    struct stacks *stacks = arg;
    bool is_busy = false;
    for (size_t i = 0; i < TRACERS_MAX; i++) {
        struct tracer *tracer = &stacks->tracers[i];
        while (!tracer->pid && !tracer->output && stacks->next < stacks->count)
            start(stacks, tracer, stacks->targets[stacks->next++]);
        is_busy |= tracer->output || (tracer->pid && !tracer->was_killed);
    }
    if (stacks->is_collecting && !is_busy && stacks->next == stacks->count)
        finish(stacks);
}

struct stacks *stacks_create(struct node *node, stacks_callback *done, void *arg)
{
    struct stacks *stacks = memory_zeroed(1, sizeof *stacks);
    *stacks = (struct stacks){.node = node, .done = done, .arg = arg};
    stacks->advance = loop_timer(node->loop, advance, stacks);
    stacks->deadline = loop_timer(node->loop, finish, stacks);
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    if (!stacks)
        return;
    stacks_cancel(stacks);
    loop_forget(&stacks->advance);
    loop_forget(&stacks->deadline);
    free(stacks);
}

void stacks_collect(struct stacks *stacks, struct stack_target *targets, size_t count,
                    double seconds)
{
    stacks_cancel(stacks);
    struct error absent;
    stacks->tool = stack_tool_find_unwinder(&absent);
    if (!stacks->tool)
        stacks->tool = program_find_in_path("eu-stack", &absent);
    if (!stacks->tool)
        stacks->tool = program_find_in_path("gdb", &absent);
    stacks->is_collecting = true;
    stacks->targets = targets;
    stacks->count = count;
    loop_after(stacks->deadline, seconds);
    loop_soon(stacks->advance);
}

void stacks_cancel(struct stacks *stacks)
{
    for (size_t i = 0; i < TRACERS_MAX; i++) {
        struct tracer *tracer = &stacks->tracers[i];
        if (tracer->pid) {
            kill(-tracer->pid, SIGKILL);
            tracer->was_killed = true;
        }
        close_output(tracer);
    }
    event_del(stacks->deadline);
    census_free(&stacks->census);
    free(stacks->tool);
    free(stacks->targets);
    stacks->tool = NULL;
    stacks->targets = NULL;
    stacks->count = stacks->next = 0;
    stacks->is_collecting = false;
}

void stacks_reaped(struct stacks *stacks, pid_t pid)
{
    for (size_t i = stacks->next; i < stacks->count; i++) {
        if (stacks->targets[i].pid == pid)
            stacks->targets[i].pid = 0;
    }
    for (size_t i = 0; i < TRACERS_MAX; i++) {
        struct tracer *tracer = &stacks->tracers[i];
        if (tracer->target.pid == pid)
            tracer->target.pid = 0;
        if (tracer->pid != pid)
            continue;
        /* A tool that dies while it attaches leaves its SIGSTOP behind. */
        if (tracer->was_killed && tracer->target.pid)
            kill(tracer->target.pid, SIGCONT);
        tracer->pid = 0;
        loop_soon(stacks->advance);
    }
}
