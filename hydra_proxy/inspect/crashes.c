#include "hydra_proxy/inspect/crashes.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/user_socket.h"
#include "config.h"
#include "hydra_proxy/inspect/stack_tool.h"
#include "hydra_proxy/preloaded/crash_record.h"
#include "process/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STACK_SECONDS (CRASH_HOLD_SECONDS / 2.0)

/* In which the first rank to crash has died, and the job has most often been ended. */
#define HEAD_START_SECONDS 0.5

struct crashes {
    struct node *node;
    const struct ranks *ranks;
    struct event *listening; /* not added while the others are held, in the socket's backlog */
    struct event *deadline;
    struct event *head_start;

    struct connection *caller;
    pid_t pid;
    struct proc proc;
    int signal;
    pid_t unwinder;
    struct connection *output;
};

struct rank_search {
    pid_t pid;
    struct proc *proc;
    bool found;
};

static void match_rank(void *arg, struct proc proc, pid_t pid)
{
    struct rank_search *search = arg;
    if (pid == search->pid) {
        *search->proc = proc;
        search->found = true;
    }
}

/* The caller may run under wrappers. */
static bool find_rank(const struct ranks *ranks, pid_t pid, struct proc *proc)
{
    struct rank_search search = {pid, proc, false};
    while (search.pid > 1 && !search.found) {
        ranks_each(ranks, match_rank, &search);
        struct buffer status = procfs_read("/proc/%d/status", search.pid);
        search.pid = (pid_t)procfs_number(&status, "PPid:", 10);
        buffer_free(&status);
    }
    return search.found;
}

static void let_caller_go(struct crashes *crashes)
{
    if (crashes->unwinder > 0)
        kill(-crashes->unwinder, SIGKILL);
    connection_destroy(crashes->output);
    connection_destroy(crashes->caller);
    crashes->output = crashes->caller = NULL;
    crashes->unwinder = 0;
    event_del(crashes->deadline);
}

static void report(struct crashes *crashes, struct bytes lines)
{
    struct message message = {.type = MESSAGE_CRASH_STACK, .proc = crashes->proc};
    message.crash.signal = (uint32_t)crashes->signal;
    message.crash.lines = lines;
    channel_send(&crashes->node->parent, &message);
    let_caller_go(crashes);
    loop_after(crashes->head_start, HEAD_START_SECONDS);
}

static void on_output(void *arg)
{
    struct crashes *crashes = arg;
    if (!connection_ended(crashes->output))
        return;
    struct bytes output = connection_input(crashes->output);
    struct buffer why = {0};
    if (!bytes_start_with(output, "#")) {
        buffer_printf(&why, "no stack: ");
        stack_tool_explain(crashes->pid, output, &why);
    }
    report(crashes, why.len ? buffer_bytes(&why) : output);
    buffer_free(&why);
}

static void ignore_caller(struct crashes *crashes)
{
    let_caller_go(crashes);
    event_add(crashes->listening, NULL);
}

static void on_deadline(void *arg)
{
    struct crashes *crashes = arg;
    if (crashes->output)
        report(crashes, bytes_of("no stack: the time ran out"));
    else
        ignore_caller(crashes);
}

static void start_unwinder(struct crashes *crashes, const struct crash_record *record)
{
    char pid[16];
    char thread[16];
    char pthread[24];
    snprintf(pid, sizeof pid, "%d", crashes->pid);
    snprintf(thread, sizeof thread, "%d", record->thread);
    snprintf(pthread, sizeof pthread, "%" PRIu64, record->pthread);
    /* A fault that was raised has most often been through the program's own handler. */
    char *handlers = record->was_raised && record->signal != SIGABRT ? "2" : "1";
    struct error err;
    int output = -1;
    char *argv[] = {stack_tool_find_unwinder(&err), pid, thread, pthread, handlers, NULL};
    crashes->unwinder = argv[0] ? stack_tool_start(crashes->node, argv, &output, &err) : -1;
    free(argv[0]);
    if (crashes->unwinder > 0) {
        crashes->output = connection_create(crashes->node->loop, output, -1, on_output, crashes);
        return;
    }
    error_prefix(&err, "no stack");
    report(crashes, bytes_of(err.text));
}

static void on_record(void *arg)
{
    struct crashes *crashes = arg;
    struct crash_record record = {0};
    struct bytes input = connection_input(crashes->caller);
    if (input.len == sizeof record)
        memcpy(&record, input.data, sizeof record);
    if (connection_ended(crashes->caller) || record.signal <= 0 || record.signal >= NSIG ||
        !find_rank(crashes->ranks, crashes->pid, &crashes->proc)) {
        ignore_caller(crashes);
        return;
    }
    crashes->signal = record.signal;
    /* Once we let it go, a peer's node may report an abort before we report the death. */
    node_report_disconnection(crashes->node, crashes->proc);
    start_unwinder(crashes, &record);
}

static void on_call(void *arg)
{
    struct crashes *crashes = arg;
    int fd = user_socket_accept(event_get_fd(crashes->listening), &crashes->pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        crashes_stop(crashes);
    if (fd < 0)
        return;
    event_del(crashes->listening);
    crashes->caller = connection_create(crashes->node->loop, fd, -1, on_record, crashes);
    loop_after(crashes->deadline, STACK_SECONDS);
}

static void let_others_go(void *arg)
{
    struct crashes *crashes = arg;
    pid_t pid;
    for (int fd; (fd = user_socket_accept(event_get_fd(crashes->listening), &pid)) >= 0;)
        close(fd);
    event_add(crashes->listening, NULL);
}

struct crashes *crashes_create(struct node *node, const struct ranks *ranks)
{
    struct crashes *crashes = memory_zeroed(1, sizeof *crashes);
    *crashes = (struct crashes){.node = node, .ranks = ranks};
    crashes->deadline = loop_timer(node->loop, on_deadline, crashes);
    crashes->head_start = loop_timer(node->loop, let_others_go, crashes);
    if (!HAVE_ELFUTILS)
        return crashes;
    node->crash_socket = user_socket_name("volley-crash-");
    int fd = user_socket_listen(node->crash_socket);
    if (fd >= 0)
        crashes->listening = loop_watch(node->loop, fd, on_call, crashes);
    return crashes;
}

void crashes_destroy(struct crashes *crashes)
{
    crashes_stop(crashes);
    loop_forget(&crashes->deadline);
    loop_forget(&crashes->head_start);
    free(crashes->node->crash_socket);
    free(crashes);
}

void crashes_stop(struct crashes *crashes)
{
    let_caller_go(crashes);
    event_del(crashes->head_start);
    int fd = crashes->listening ? event_get_fd(crashes->listening) : -1;
    loop_forget(&crashes->listening);
    if (fd >= 0)
        close(fd);
}

void crashes_reaped(struct crashes *crashes, pid_t pid)
{
    if (pid == crashes->unwinder)
        crashes->unwinder = 0;
}
