#include "mpiexec/run/proxy_messages.h"

#include "base/text.h"
#include "control/frame.h"
#include "mpiexec/run/pending_spawn.h"
#include "mpiexec/run/rank_exit.h"
#include "mpiexec/run/start_job.h"
#include "mpiexec/run/witnesses.h"
#include "process/signals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static void send_to_rank(const struct run *run, const struct message *message)
{
    children_send(run->children, job_table_node_of(&run->job_table, message->proc), message);
}

/* ---- requests of ranks ---- */

static void reply(void *arg, struct proc proc, uint32_t call, bool ok, struct bytes value)
{
    send_to_rank(
        arg, &(struct message){.type = MESSAGE_REPLY, .proc = proc, .reply = {call, ok, value}});
}

static void pass_on_event(const struct run *run, struct message message)
{
    message.type = MESSAGE_EVENT;
    children_broadcast(run->children, &message);
}

/* ---- fences ---- */

static void release(void *arg, struct bytes id, struct bytes data,
                    const struct fence_arrival *arrivals, size_t count)
{
    struct run *run = arg;
    if (id.len + data.len + sizeof(uint32_t) > MESSAGE_BODY_MAX) {
        run_fail(run, "the ranks have put more than 1 GiB for one barrier, which is the limit");
        return;
    }
    struct message message = {.type = MESSAGE_FENCE_RELEASE, .fence = {.id = id, .data = data}};
    for (size_t i = 0; i < count; i++)
        children_send(run->children, arrivals[i].child, &message);
}

static void on_absent(void *arg, struct proc absent)
{
    rank_exit_awaited(arg, absent);
}

/* We have no ranks to collect from, and no parent. */
static const struct fence_host fence_host = {.release = release, .broken = on_absent};

/* ---- nodes ---- */

static void on_lost(void *arg, uint32_t node, const char *why)
{
    const struct run *run = arg;
    struct error err;
    error_set(&err, "lost %s: %s", nodes_name(&run->placement->nodes, node), why);
    run_step(arg, (struct run_event){.type = EVENT_NODE_LOST, .text = err.text});
}

static void on_unreachable(void *arg, const struct node_tree *branch, const char *why)
{
    struct error err;
    error_set(&err, "cannot start on %s: %s", branch->nodes[0].name, why);
    launch_failed(arg, branch, err.text);
}

static void say_of_node(const struct run *run, const char *host, const char *text)
{
    struct error notice;
    error_set(&notice, "on %s, %s", host, text_excerpt(bytes_of(text)).text);
    console_say(run->console, notice.text);
}

static void on_node_message(struct run *run, const struct message *message)
{
    const char *host = nodes_name(&run->placement->nodes, message->node.id);
    switch (message->type) {
    case MESSAGE_NODE_LOST:
        on_lost(run, message->node.id, message->node.text);
        break;
    case MESSAGE_NODE_SIGNALLED:
        run_step(run, (struct run_event){.type = EVENT_SIGNALLED,
                                         .host = host,
                                         .number = (int)message->node.signal,
                                         .time = loop_now()});
        break;
    case MESSAGE_SLOT_QUERY_FAILED:
        launch_surveyed(run, message->node.id, 0, message->node.text);
        break;
    case MESSAGE_DRAWING:
        console_print(run->console, STREAM_STDERR, bytes_of(message->node.text));
        break;
    case MESSAGE_BINDING_WARNING: /* nodes are mostly alike, and so are their warnings */
        if (!run->binding_warned)
            say_of_node(run, host, message->node.text);
        run->binding_warned = true;
        break;
    default:
        say_of_node(run, host, message->node.text);
    }
}

static void on_output(const struct run *run, const struct message *message)
{
    uint32_t node = job_table_node_of(&run->job_table, message->proc);
    struct origin origin = {message->proc, message->output.stream, node,
                            nodes_name(&run->placement->nodes, node)};
    output_routing_write(run->output_routing, &origin, message->output.data);
}

static void on_rank_ended(void *arg, const struct message *ended)
{
    rank_exit_add(arg, ended);
}

static int on_message(void *arg, uint32_t child, const struct message *message, struct error *err)
{
    struct run *run = arg;
    if (message_check(message, &run->job_table, err) < 0)
        return -1;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        on_output(run, message);
        return 0;
    case MESSAGE_FENCE_ARRIVE:
        if (!fences_arrive(run->fences, message->fence.id, (struct fence_arrival){.child = child},
                           message->fence.count, message->fence.data))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_CENSUS:
    case MESSAGE_STANDSTILL:
        return inspection_receive(run->inspection, child, message, err);
    case MESSAGE_RANK_ENDED:
        inspection_note_exit(run->inspection);
        message_each_ended(message, on_rank_ended, run);
        return 0;
    case MESSAGE_RANK_FAILED:
    case MESSAGE_ABORT:
        rank_exit_step(run, message->proc,
                       (struct run_event){.type = message->type == MESSAGE_ABORT
                                                      ? EVENT_RANK_ABORTED
                                                      : EVENT_RANK_FAILED,
                                          .number = (int)message->failure.code,
                                          .text = message->failure.text,
                                          .by_pmix = message->failure.by_pmix});
        return 0;
    case MESSAGE_DISCONNECTED:
        rank_exit_disconnected(run, message->proc);
        return 0;
    case MESSAGE_FENCE_BROKEN:
        on_absent(run, message->proc);
        return 0;
    case MESSAGE_NAME:
        if (!pending_spawn_serve(run, message->proc, &message->name) &&
            !witnesses_serve(run, message->proc, &message->name))
            name_service_serve(&run->names, message->proc, &message->name, loop_now());
        return 0;
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        children_send(run->children, message->modex.to, message);
        return 0;
    case MESSAGE_EVENT_RAISED:
        pass_on_event(run, *message);
        return 0;
    case MESSAGE_MILESTONE:
        launch_progress_add_milestone(run->launch_progress, message);
        return 0;
    case MESSAGE_PIDS:
        return launch_progress_add_pids(run->launch_progress, message, err);
    case MESSAGE_USAGE:
        report_rank_usage(run->report, message);
        return 0;
    case MESSAGE_PLACED:
        report_rank_placed(run->report, message);
        launch_previewed(run, message->proc.rank, message->placed.cpus, message->placed.gpus);
        return 0;
    case MESSAGE_SPAWN:
        return launch_spawn(run, message, err);
    case MESSAGE_SPAWN_STARTED:
        pending_spawn_ranks_started(run, message->proc.job, message->started_count);
        return 0;
    case MESSAGE_STDIN_CREDIT:
        stdin_forward_add_credit(run->stdin_forward, message->proc.rank, message->credit.amount);
        return 0;
    case MESSAGE_UNREACHABLE:
        return launch_handed_back(run, child, message->unreachable, err);
    default:
        on_node_message(run, message);
        return 0;
    }
}

static bool has_room(void *arg, enum stdio_stream stream)
{
    const struct run *run = arg;
    return output_routing_has_room(run->output_routing, stream);
}

static void on_all_closed(void *arg)
{
    run_check_finished(arg);
}

static void on_notice(void *arg, uint32_t node, const char *text)
{
    const struct run *run = arg;
    say_of_node(run, nodes_name(&run->placement->nodes, node), text);
}

static struct connection *take_check_in(void *arg, uint32_t node)
{
    const struct run *run = arg;
    return connect_back_take(run->connect_back, node);
}

static const struct children_host children_host = {
    on_message, has_room, on_unreachable, on_lost, on_notice, on_all_closed, take_check_in,
};

static void on_input_failed(void *arg, const char *why)
{
    run_fail(arg, why);
}

/* ---- setting up ---- */

/* A copy of stdin for a local rank 0, which then reads only what it wants, or 0. A terminal will
 * not do, since ranks run outside its foreground group, nor will what a caller left non-blocking.
 */
static uint32_t shareable_stdin(void)
{
    if (isatty(STDIN_FILENO) || fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK)
        return 0;
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return fd < 0 ? 0 : (uint32_t)fd;
}

/* Proxies start in their home directory, where a relative path would mean something else. */
static void pack_agent(const struct run *run, struct buffer *out)
{
    const char *name = run->config->launcher_exec ? run->config->launcher_exec
                                                  : launcher_command(run->placement->launcher);
    char *path = strchr(name, '/') && name[0] != '/' ? realpath(name, NULL) : NULL;
    struct strings agent = {0};
    strings_adopt(&agent, path ? path : text_copy(name));
    strings_add_all(&agent, &run->config->launcher_args);
    if (!launcher_is_scheduler(run->placement->launcher))
        strings_add_all(&agent, &run->config->ssh_args);
    if (run->config->forward_x11 && run->placement->launcher == LAUNCHER_SSH)
        strings_add(&agent, "-X");
    pack_strings(out, &agent);
    strings_free(&agent);
}

static uint32_t milliseconds(double seconds)
{
    return (uint32_t)MAX(1, MIN(seconds * 1e3, UINT32_MAX));
}

int dispatch_open(struct run *run, struct error *err)
{
    const struct job_config *config = run->config;
    run->proxy_path = launcher_find_proxy(err);
    if (!run->proxy_path)
        return -1;
    struct buffer agent = {0};
    pack_agent(run, &agent);
    mode_t mask = umask(0);
    umask(mask);
    struct children_config settings = {
        .loop = run->loop,
        .starter = &run->starter,
        .start_timeout = config->launch_timeout,
        .watching = run->watching,
    };
    settings.setup = (struct setup){
        .launcher = run->placement->launcher,
        .agent = buffer_bytes(&agent),
        .proxy_path = run->proxy_path,
        .fanout = config->fanout,
        .launch_timeout_ms = milliseconds(config->launch_timeout),
        .node_timeout_ms = milliseconds(config->node_timeout),
        .ignored_signals = signals_ignored(),
        .umask = mask,
        .stdin_fd = text_equal(config->stdin_ranks, "0") ? shareable_stdin() : 0,
    };
    run->children = children_create(&settings, &children_host, run);
    buffer_free(&agent);

    run->fences = fences_create(&run->job_table, NULL, &fence_host, run);
    run->stdin_forward =
        stdin_forward_create(run->loop, &run->job_table, run->children, on_input_failed, run);
    run->names = (struct name_service){.answer = reply, .arg = run};
    rank_exit_open(run);
    return 0;
}

void dispatch_close(struct run *run)
{
    children_destroy(run->children);
    connect_back_destroy(run->connect_back);
    free(run->proxy_path);
    table_free(&run->started_nodes, NULL);
    stdin_forward_destroy(run->stdin_forward);
    fences_destroy(run->fences);
    name_service_free(&run->names);
    pending_spawn_close(run);
    rank_exit_close(run);
    job_table_free(&run->job_table);
}
