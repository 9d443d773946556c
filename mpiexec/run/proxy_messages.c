#include "mpiexec/run/proxy_messages.h"

#include "base/text.h"
#include "control/frame.h"

static void pass_on_as(const struct run *run, enum message_type type, struct message message)
{
    message.type = type;
    children_broadcast(run->children, &message);
}

/* ---- fences ---- */

static void release(void *arg, struct bytes id, struct bytes data,
                    const struct fence_arrival *arrivals, size_t count)
{
    const struct run_parts *parts = arg;
    const struct run *run = parts->run;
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
    struct run_parts *parts = arg;
    rank_exit_awaited(&parts->exits, absent);
}

/* We have no ranks to collect from, and no parent. */
const struct fence_host proxy_messages_fence_host = {.release = release, .broken = on_absent};

/* ---- nodes ---- */

static void on_lost(void *arg, uint32_t node, const char *why)
{
    const struct run_parts *parts = arg;
    if (lease_explains_loss(parts->run->placement->lease))
        return;
    struct error err;
    error_set(&err, "lost %s: %s", nodes_name(&parts->run->placement->nodes, node), why);
    run_step(parts->run, (struct run_event){.type = EVENT_NODE_LOST, .text = err.text});
}

static void on_unreachable(void *arg, const struct node_tree *branch, const char *why)
{
    struct run_parts *parts = arg;
    if (lease_explains_loss(parts->run->placement->lease))
        return;
    struct error err;
    error_set(&err, "cannot start on %s: %s", branch->nodes[0].name, why);
    start_nodes_failed(&parts->nodes, branch, err.text);
}

static void say_of_node(const struct run *run, const char *host, const char *text)
{
    struct error notice;
    error_set(&notice, "on %s, %s", host, text_excerpt(bytes_of(text)).text);
    console_say(run->console, notice.text);
}

static void on_bcast_failed(const struct run *run, const char *host, const char *why)
{
    struct error err;
    error_set(&err, "--bcast to %s: %s", host, why);
    if (run_is_active(run))
        run_fail(run, err.text);
}

static void on_node_message(struct run_parts *parts, const struct message *message)
{
    struct run *run = parts->run;
    const char *host = nodes_name(&run->placement->nodes, message->node.id);
    switch (message->type) {
    case MESSAGE_NODE_LOST:
        on_lost(parts, message->node.id, message->node.text);
        break;
    case MESSAGE_NODE_SIGNALLED:
        run_step(run, (struct run_event){.type = EVENT_SIGNALLED,
                                         .host = host,
                                         .number = (int)message->node.signal,
                                         .time = loop_now()});
        break;
    case MESSAGE_SLOT_QUERY_FAILED:
        start_job_add_slots(&parts->jobs, message->node.id, 0, message->node.text);
        break;
    case MESSAGE_BINDING_MAP:
        console_print(run->console, STREAM_STDERR, bytes_of(message->node.text));
        break;
    case MESSAGE_WARNING:
        if (!parts->has_warned[message->node.warning])
            say_of_node(run, host, message->node.text);
        parts->has_warned[message->node.warning] = true;
        break;
    case MESSAGE_BCAST_FAILED:
        on_bcast_failed(run, host, message->node.text);
        break;
    default:
        say_of_node(run, host, message->node.text);
    }
}

static void on_output(const struct run_parts *parts, const struct message *message)
{
    uint32_t node = job_table_node_of(&parts->run->job_table, message->proc);
    struct origin origin = {message->proc, message->output.stream, node,
                            nodes_name(&parts->run->placement->nodes, node)};
    output_routing_write(parts->output, &origin, message->output.data);
}

static void on_rank_ended(void *arg, const struct message *ended)
{
    struct run_parts *parts = arg;
    engine_server_note_exit(parts->engine, ended);
    rank_exit_add(&parts->exits, ended);
}

static int on_message(void *arg, uint32_t child, const struct message *message, struct error *err)
{
    struct run_parts *parts = arg;
    struct run *run = parts->run;
    if (message_check(message, &run->job_table, err) < 0)
        return -1;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        on_output(parts, message);
        return 0;
    case MESSAGE_FENCE_ARRIVE:
        if (!fences_arrive(parts->fences, message->fence.id, (struct fence_arrival){.child = child},
                           message->fence.count, message->fence.data))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_CENSUS:
    case MESSAGE_ALL_BLOCKED:
    case MESSAGE_LONG_FENCE:
        return inspection_receive(parts->inspection, child, message, err);
    case MESSAGE_RANK_ENDED:
        inspection_note_exit(parts->inspection);
        message_each_ended(message, on_rank_ended, parts);
        return 0;
    case MESSAGE_RANK_FAILED:
    case MESSAGE_ABORT:
        rank_exit_step(&parts->exits, message->proc,
                       (struct run_event){.type = message->type == MESSAGE_ABORT
                                                      ? EVENT_RANK_ABORTED
                                                      : EVENT_RANK_FAILED,
                                          .number = (int)message->failure.code,
                                          .text = message->failure.text,
                                          .by_pmix = message->failure.by_pmix});
        return 0;
    case MESSAGE_CRASH_STACK:
        crash_stacks_add(&run->crash_stacks, message);
        return 0;
    case MESSAGE_DISCONNECTED:
        rank_exit_disconnected(&parts->exits, message->proc);
        return 0;
    case MESSAGE_FENCE_BROKEN:
        on_absent(parts, message->proc);
        return 0;
    case MESSAGE_NAME:
        if (!pending_spawn_serve(&parts->spawns, message->proc, &message->name) &&
            !lost_peers_serve(&parts->lost_peers, message->proc, &message->name))
            name_service_serve(&parts->names, message->proc, &message->name, loop_now());
        return 0;
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        children_send(run->children, message->modex.to, message);
        return 0;
    case MESSAGE_EVENT_RAISED:
        pass_on_as(run, MESSAGE_EVENT, *message);
        return 0;
    case MESSAGE_ML_SERVER_CHOSEN:
        pass_on_as(run, MESSAGE_ML_SERVER, *message);
        return 0;
    case MESSAGE_BCAST_WANTED:
        bcast_source_serve(&parts->bcast, run, child, message);
        return 0;
    case MESSAGE_MILESTONE:
        launch_progress_add_milestone(parts->progress, message);
        return 0;
    case MESSAGE_PIDS:
        return launch_progress_add_pids(parts->progress, message, err);
    case MESSAGE_USAGE:
        report_rank_usage(run->report, message);
        return 0;
    case MESSAGE_PROFILE:
        return profiler_add(&parts->profiler, message->profile, err);
    case MESSAGE_PLACED:
        report_rank_placed(run->report, message);
        start_job_add_binding(&parts->jobs, message->proc.rank, message->placed.cpus,
                              message->placed.gpus);
        return 0;
    case MESSAGE_SPAWN:
        return start_job_spawn(&parts->jobs, message, err);
    case MESSAGE_SPAWN_STARTED:
        pending_spawn_ranks_started(&parts->spawns, message->proc.job, message->started_count);
        return 0;
    case MESSAGE_STDIN_CREDIT:
        stdin_forward_add_credit(parts->stdin_forward, message->proc.rank, message->credit.amount);
        return 0;
    case MESSAGE_UNREACHABLE:
        return start_nodes_take_back(&parts->nodes, child, message->unreachable, err);
    default:
        on_node_message(parts, message);
        return 0;
    }
}

static bool has_room(void *arg, enum stdio_stream stream)
{
    const struct run_parts *parts = arg;
    return output_routing_has_room(parts->output, stream);
}

static void on_all_closed(void *arg)
{
    const struct run_parts *parts = arg;
    run_check_finished(parts->run);
}

static void on_notice(void *arg, uint32_t node, const char *text)
{
    const struct run_parts *parts = arg;
    say_of_node(parts->run, nodes_name(&parts->run->placement->nodes, node), text);
}

static struct connection *take_check_in(void *arg, uint32_t node)
{
    const struct run_parts *parts = arg;
    const struct run *run = parts->run;
    if (run->placement->lease)
        return lease_open_tunnel(run->placement->lease, run->loop, node);
    return connect_back_take(parts->nodes.connect_back, node);
}

const struct children_host proxy_messages_children_host = {
    on_message, has_room, on_unreachable, on_lost, on_notice, on_all_closed, take_check_in,
};
