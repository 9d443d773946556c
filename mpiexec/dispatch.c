#include "mpiexec/dispatch.h"

#include "base/text.h"
#include "mpiexec/describe.h"
#include "process/signals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct proc first_rank = {0, 0};

static const char *host_of(const struct run *run, struct proc proc)
{
    return nodes_name(&run->placement->nodes, roster_node_of(&run->roster, proc));
}

static void send_to_rank(const struct run *run, const struct message *message)
{
    links_send(run->links, roster_node_of(&run->roster, message->proc), message);
}

static void fail(void *arg, const char *why)
{
    run_step(arg, (struct run_event){.type = EVENT_FAILED, .text = why});
}

/* ---- starting ---- */

static void start_remote_nodes(const struct run *run, const struct tree *nodes)
{
    links_start(run->links, nodes, run->nodes_cannot_relay ? NODES_MAX : run->request->fanout);
}

/* This machine needs no ssh, and relays for nobody. A proxy logs in to its children as the user
 * that it runs as, so hosts with a user of their own form a tree apart. */
static void start_new_nodes(struct run *run)
{
    struct nodes *nodes = &run->placement->nodes;
    struct tree as_us = {0};
    struct tree as_others = {0};
    for (; run->nodes_started < nodes->all.count; run->nodes_started++) {
        struct tree_node *node = &nodes->all.nodes[run->nodes_started];
        if (nodes_is_local(nodes, node->id))
            links_start_here(run->links, &(struct tree){node, 1});
        else if (node->user && nodes_names_this_machine(nodes, node->name))
            start_remote_nodes(run, &(struct tree){node, 1}); /* only we mean it by "localhost" */
        else
            tree_add(node->user ? &as_others : &as_us, node->id, node->name, node->user);
    }
    start_remote_nodes(run, &as_us);
    start_remote_nodes(run, &as_others);
    tree_free(&as_us);
    tree_free(&as_others);
}

static void start_job(struct run *run, const struct job_spec *spec)
{
    run_step(run, (struct run_event){.type = EVENT_RANKS_ADDED, .number = (int)spec->map.size});
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    links_broadcast(run->links,
                    &(struct message){.type = MESSAGE_JOB, .job = buffer_bytes(&packed)});
    buffer_free(&packed);
    start_new_nodes(run);
}

static int on_handed_back(struct run *run, uint32_t child, struct bytes packed, struct error *err)
{
    struct tree nodes;
    int result = links_take_back(run->links, child, packed, &nodes, err);
    if (result == 0) {
        run->nodes_cannot_relay = true;
        start_remote_nodes(run, &nodes);
    }
    tree_free(&nodes);
    return result;
}

/* ---- requests of ranks ---- */

static void reply(const struct run *run, struct proc proc, uint32_t call, bool ok,
                  const char *value)
{
    send_to_rank(
        run, &(struct message){.type = MESSAGE_REPLY, .proc = proc, .reply = {call, ok, value}});
}

/* A spawn that cannot be placed is the caller's error to handle. One that then fails to start
 * ends the job, as the first would. */
static int on_spawn(struct run *run, const struct message *message, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(message->spawn.job);
    if (!spec)
        return error_set(err, "a malformed 'spawn' message");
    struct proc parent = message->proc;
    struct error why;
    if (run->lifecycle.state != RUN_ACTIVE) {
        job_spec_destroy(spec);
    } else if (describe_spawned_job(spec, run->request, &run->roster, parent, run->placement,
                                    &why) < 0) {
        error_prefix(&why, "%s cannot spawn",
                     lifecycle_name_rank(parent, host_of(run, parent)).text);
        console_say(run->console, why.text);
        reply(run, parent, message->spawn.call, false, "");
        job_spec_destroy(spec);
    } else {
        roster_add(&run->roster, spec);
        start_job(run, spec);
        reply(run, parent, message->spawn.call, true, spec->name);
    }
    return 0;
}

static void on_name(struct run *run, const struct message *message)
{
    struct bytes service = bytes_of(message->name.service);
    const char *port = table_get(&run->names, service);
    enum name_operation operation = message->name.operation;
    bool ok = operation == NAME_PUBLISH ? !port : port != NULL;
    reply(run, message->proc, message->name.call, ok, operation == NAME_LOOKUP ? port : "");
    if (ok && operation == NAME_PUBLISH)
        table_put(&run->names, service, text_copy(message->name.port));
    else if (operation == NAME_UNPUBLISH)
        free(table_remove(&run->names, service));
}

/* ---- fences and ends ---- */

static void step_for_rank(struct run *run, struct proc proc, struct run_event event)
{
    event.proc = proc;
    event.host = host_of(run, proc);
    if (run->lifecycle.state == RUN_ACTIVE)
        run->first_rank_ending |= proc_equal(proc, first_rank);
    run_step(run, event);
}

static void release(void *arg, struct bytes id, struct bytes data, const struct arrival *arrivals,
                    size_t count)
{
    const struct run *run = arg;
    struct message message = {.type = MESSAGE_FENCE_RELEASE, .fence = {.id = id, .data = data}};
    for (size_t i = 0; i < count; i++)
        links_send(run->links, arrivals[i].child, &message);
}

static void on_absent(void *arg, struct proc absent)
{
    step_for_rank(arg, absent, (struct run_event){.type = EVENT_FENCE_BROKEN});
}

/* We have no ranks to collect from, and no parent. */
static const struct fence_host fence_host = {.release = release, .broken = on_absent};

static void on_rank_ended(struct run *run, const struct message *message)
{
    struct proc proc = message->proc;
    step_for_rank(run, proc,
                  (struct run_event){.type = EVENT_RANK_ENDED,
                                     .fate = message->ended.fate,
                                     .number = (int)message->ended.code,
                                     .in_mpi = message->ended.in_mpi});

    /* One departure dooms every fence over the whole job. Other nodes need to know, because a
     * fence comes to us only when all of a node's members have entered it. */
    bool is_first = !roster_find_left(&run->roster, &(struct proc){proc.job, RANK_ALL});
    if (is_first && run->nodes_started > 1 && run->lifecycle.state == RUN_ACTIVE)
        links_broadcast(run->links, &(struct message){.type = MESSAGE_RANK_LEFT, .proc = proc});
    roster_mark_left(&run->roster, proc);
    fences_check_members(run->fences);
}

/* ---- nodes ---- */

static void on_lost(void *arg, uint32_t node, const char *why)
{
    const struct run *run = arg;
    struct error err;
    error_set(&err, "lost %s: %s", nodes_name(&run->placement->nodes, node), why);
    fail(arg, err.text);
}

static void on_unreachable(void *arg, const struct tree *branch, const char *why)
{
    struct error err;
    error_set(&err, "cannot start on %s: %s", branch->nodes[0].name, why);
    fail(arg, err.text);
}

static void on_node_message(struct run *run, const struct message *message)
{
    const char *host = nodes_name(&run->placement->nodes, message->node.id);
    if (message->type == MESSAGE_NODE_LOST) {
        on_lost(run, message->node.id, message->node.text);
    } else if (message->type == MESSAGE_NODE_SIGNALLED) {
        run_step(run, (struct run_event){.type = EVENT_SIGNALLED,
                                         .host = host,
                                         .number = (int)message->node.signal,
                                         .time = loop_now()});
    } else {
        struct error notice;
        error_set(&notice, "on %s, %s", host, text_excerpt(bytes_of(message->node.text)).text);
        console_say(run->console, notice.text);
    }
}

static int on_message(void *arg, uint32_t child, const struct message *message, struct error *err)
{
    struct run *run = arg;
    if (message_check_proc(message, &run->roster, err) < 0)
        return -1;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        console_write(run->console, message->proc, message->output.stream, message->output.data);
        return 0;
    case MESSAGE_FENCE_ARRIVE:
        if (!fences_arrive(run->fences, message->fence.id, (struct arrival){.child = child},
                           message->fence.count, message->fence.data))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_RANK_ENDED:
        on_rank_ended(run, message);
        return 0;
    case MESSAGE_RANK_FAILED:
    case MESSAGE_ABORT:
        step_for_rank(run, message->proc,
                      (struct run_event){.type = message->type == MESSAGE_ABORT ? EVENT_RANK_ABORTED
                                                                                : EVENT_RANK_FAILED,
                                         .number = (int)message->failure.code,
                                         .text = message->failure.text});
        return 0;
    case MESSAGE_FENCE_BROKEN:
        on_absent(run, message->proc);
        return 0;
    case MESSAGE_NAME:
        on_name(run, message);
        return 0;
    case MESSAGE_SPAWN:
        return on_spawn(run, message, err);
    case MESSAGE_STDIN_CREDIT:
        reader_add_credit(run->reader, message->credit.amount);
        return 0;
    case MESSAGE_UNREACHABLE:
        return on_handed_back(run, child, message->unreachable, err);
    default:
        on_node_message(run, message);
        return 0;
    }
}

static bool has_room(void *arg, enum stream stream)
{
    const struct run *run = arg;
    return console_has_room(run->console, stream);
}

static void on_all_closed(void *arg)
{
    run_check_finished(arg);
}

static const struct links_host links_host = {
    on_message, has_room, on_unreachable, on_lost, on_all_closed,
};

static void on_input(void *arg, struct bytes data)
{
    send_to_rank(arg, &(struct message){.type = MESSAGE_STDIN, .proc = first_rank, .input = data});
}

static const struct reader_host reader_host = {on_input, fail};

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
static char *locate_agent(const char *agent)
{
    char *path = strchr(agent, '/') && agent[0] != '/' ? realpath(agent, NULL) : NULL;
    return path ? path : text_copy(agent);
}

int dispatch_open(struct run *run, struct error *err)
{
    const struct request *request = run->request;
    char *proxy_path = launcher_find_proxy(err);
    if (!proxy_path)
        return -1;
    char *agent = locate_agent(request->agent);
    mode_t mask = umask(0);
    umask(mask);
    struct links_config config = {
        .loop = run->loop,
        .starter = &run->starter,
        .start_timeout = request->launch_timeout,
        .watching = run->watching,
    };
    config.setup = (struct setup){
        .launcher = request->launcher,
        .agent = agent,
        .proxy_path = proxy_path,
        .fanout = request->fanout,
        .launch_timeout_ms = (uint32_t)MIN(request->launch_timeout * 1e3, UINT32_MAX),
        .ignored_signals = signals_ignored(),
        .umask = mask,
        .stdin_fd = shareable_stdin(),
    };
    run->links = links_create(&config, &links_host, run);
    free(agent);
    free(proxy_path);

    run->fences = fences_create(&run->roster, NULL, &fence_host, run);
    run->reader = reader_create(run->loop, &reader_host, run);
    start_job(run, roster_job(&run->roster, 0));
    return 0;
}

void dispatch_close(struct run *run)
{
    links_destroy(run->links);
    reader_destroy(run->reader);
    fences_destroy(run->fences);
    table_free(&run->names, free);
    roster_free(&run->roster);
}
