#include "hydra_proxy/from_parent.h"

#include "base/text.h"
#include "bootstrap/launcher.h"
#include "control/trace.h"
#include "hydra_proxy/from_children.h"
#include "hydra_proxy/node/pool_grant.h"
#include "hydra_proxy/ranks/missing_wdir.h"
#include "hydra_proxy/shutdown.h"
#include "process/signals.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Where nodes may not log in to each other, the packets are often just dropped. Giving up early
 * leaves mpiexec the time to start the child itself. */
#define CHILD_START_SECONDS 10.0

static void answer(const struct proxy *proxy, struct proc proc, uint32_t call, bool ok,
                   struct bytes value)
{
    if (call & PMIX_HOST_CALL) {
        pmix_listener_answer(proxy->parts.pmix, call, ok, value);
        return;
    }
    char *text = value.data ? text_from_bytes(value) : NULL;
    pmi_service_answer(proxy->parts.pmi, proc, call, ok, text);
    free(text);
}

static void on_answer(void *arg, struct proc proc, uint32_t call, struct bytes value)
{
    answer(arg, proc, call, true, value);
}

static void on_heartbeat(void *arg, enum heartbeat_event event, double seconds UNUSED)
{
    if (event == HEARTBEAT_LOST)
        shutdown_without_parent(arg, "our parent has been silent for the --node-timeout");
}

static void send_trace_line(void *channel, const struct message *line)
{
    channel_send_unfiltered(channel, line);
}

static size_t backlog_of(void *arg)
{
    const struct channel *channel = arg;
    return channel->connection ? connection_backlog(channel->connection) : 0;
}

static const struct trace_sink trace_to_parent = {send_trace_line, backlog_of};

static void on_program_ready(void *arg)
{
    const struct proxy *proxy = arg;
    ranks_start_waiting(proxy->ranks);
}

static bool create_parts(struct proxy *proxy, const struct setup *setup)
{
    struct node *node = &proxy->node;
    struct children_config config = {
        .loop = node->loop,
        .starter = &node->starter,
        .secret = proxy->origin->parent == PEER_TCP ? &proxy->origin->secret : NULL,
        .setup = *setup,
        .start_timeout = MIN(CHILD_START_SECONDS, setup->launch_timeout_ms / 1e3 / 3),
        .watching = true,
    };
    proxy->children = children_create(&config, &from_children, proxy);
    if (!proxy->children)
        return false;
    proxy->heartbeat = heartbeat_create(node->loop, &node->parent, proxy->origin->parent,
                                        setup->node_timeout_ms / 1e3, on_heartbeat, proxy);
    heartbeat_follow_login(proxy->heartbeat);
    proxy->merger = merger_create(
        &(struct merger_context){node->loop, &node->parent, &node->job_table, &node->subtree});
    struct ranks_context *parts = &proxy->parts;
    parts->node = node;
    parts->wireup = wireup_create(node, proxy->children, on_answer, proxy);
    parts->node_topology = node_topology_create(node);
    parts->pmi = pmi_service_create(node, parts->wireup, parts->node_topology);
    parts->input = input_create(node, (int)setup->stdin_fd);
    parts->output = output_create(node);
    parts->pmix =
        pmix_listener_create(&(struct pmix_host_context){node, proxy->children, parts->wireup,
                                                         parts->output, parts->node_topology},
                             parts->pmi);
    parts->bcast = bcast_copies_create(node, proxy->children, on_program_ready, proxy);
    parts->ml_server = &proxy->ml_server;
    proxy->ranks = ranks_create(parts);
    proxy->inspector = inspector_create(parts, proxy->ranks, proxy->children);
    proxy->tunnels = tunnels_create(node, setup->proxy_path);
    proxy->orphans = (struct orphans){.node = node, .output = parts->output};
    return true;
}

static int configure(struct proxy *proxy, const struct setup *setup, struct error *err)
{
    struct node *node = &proxy->node;
    struct node_tree nodes;
    if (setup->launcher >= LAUNCHER_KIND_COUNT || setup->fanout == 0 ||
        setup->node_timeout_ms == 0 || !tree_unpack(setup->nodes, &nodes))
        return error_set(err, "a malformed 'setup' message");
    node->id = nodes.nodes[0].id;
    node->name = text_copy(nodes.nodes[0].name);
    node->other_user = nodes.nodes[0].user;
    node->is_only_a_name = setup->launcher == LAUNCHER_FORK;
    for (size_t i = 0; i < nodes.count; i++)
        idset_add(&node->subtree, nodes.nodes[i].id);
    signals_ignore_exactly(setup->ignored_signals);
    umask(setup->umask);
    trace_start(setup->trace_topics, node->name, &trace_to_parent, &node->parent);

    bool created = create_parts(proxy, setup);
    if (created) {
        proxy->phase = PHASE_RUNNING;
        children_start(proxy->children, &(struct node_tree){nodes.nodes + 1, nodes.count - 1},
                       setup->fanout);
    }
    tree_free(&nodes);
    return created ? 0 : error_set(err, "a 'setup' message with no launcher");
}

static bool has_known_programs(const struct job_spec *spec, const struct job_table *job_table)
{
    const struct job_spec *first_job = spec->id == 0 ? spec : job_table_job(job_table, 0);
    for (size_t i = 0; i < spec->app_count; i++) {
        if (spec->apps[i].bcast > (first_job ? first_job->bcast_count : 0))
            return false;
    }
    return true;
}

static int add_job(struct proxy *proxy, struct bytes packed, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(packed);
    if (!spec || !job_spec_is_complete(spec) || spec->id < proxy->node.job_table.count ||
        !has_known_programs(spec, &proxy->node.job_table)) {
        job_spec_destroy(spec);
        return error_set(err, "a malformed 'job' message");
    }
    missing_wdir_replace(spec, &proxy->node);
    job_table_add(&proxy->node.job_table, spec);
    pool_grant_enter(&proxy->node, spec);
    wireup_add_job(proxy->parts.wireup, spec);
    if (pool_grant_select_gpus(&proxy->node, proxy->parts.node_topology, spec, err) < 0)
        node_report_failure(&proxy->node, (struct proc){spec->id, 0}, 1, err->text);
    else
        ranks_add_job(proxy->ranks, spec);
    return 0;
}

static int answer_query(struct proxy *proxy, const struct message *query, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(query->job);
    if (!spec || !spec->apps[0].wdir) {
        job_spec_destroy(spec);
        return error_set(err, "a malformed '%s' message", message_name(query->type));
    }
    pool_grant_enter(&proxy->node, spec);
    if (query->type == MESSAGE_SLOT_QUERY)
        node_topology_report_slots(proxy->parts.node_topology, spec);
    else
        node_topology_report_inventory(proxy->parts.node_topology, spec);
    job_spec_destroy(spec);
    return 0;
}

static int handle(struct proxy *proxy, const struct message *message, struct error *err)
{
    const struct ranks_context *parts = &proxy->parts;
    switch (message->type) {
    case MESSAGE_HEARTBEAT:
        heartbeat_receive(proxy->heartbeat, message);
        return 0;
    case MESSAGE_OUTPUT_CREDIT:
        output_add_credit(parts->output, message->credit.stream, message->credit.amount);
        children_give_credit(proxy->children);
        return 0;
    case MESSAGE_FENCE_RELEASE:
        return wireup_release(parts->wireup, message) ? 0 : error_set(err, "a stray release");
    case MESSAGE_JOB:
        return add_job(proxy, message->job, err);
    case MESSAGE_BCAST_PIECE:
        return bcast_copies_receive(parts->bcast, message, err);
    case MESSAGE_ML_SERVER:
        ranks_start_waiting(proxy->ranks);
        return ml_server_learn(parts->ml_server, message, err);
    case MESSAGE_SLOT_QUERY:
    case MESSAGE_INVENTORY_QUERY:
        return answer_query(proxy, message, err);
    case MESSAGE_TUNNEL_OPEN:
    case MESSAGE_TUNNEL_DOWN:
    case MESSAGE_TUNNEL_CLOSE:
        tunnels_receive(proxy->tunnels, message);
        return 0;
    case MESSAGE_RANK_EVENT:
    case MESSAGE_EVENT:
        pmix_listener_deliver(parts->pmix, message);
        return 0;
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        proxy_route_modex(proxy, message);
        return 0;
    case MESSAGE_SIGNAL:
        proxy_pass_on_signal(proxy, (int)message->signal);
        return 0;
    case MESSAGE_RANK_LEFT:
        wireup_rank_left(parts->wireup, message->proc, message->died);
        if (message->died)
            ranks_announce_death(proxy->ranks, message->proc.job);
        return 0;
    case MESSAGE_JOB_OVER:
        ranks_end_job(proxy->ranks, message->proc.job);
        return 0;
    case MESSAGE_PROGRESS_WANTED:
        merger_send_progress(proxy->merger);
        return 0;
    case MESSAGE_PIDS_WANTED:
        merger_send_pids(proxy->merger);
        return 0;
    case MESSAGE_END:
        shutdown_begin(proxy, message->end.how, (int)message->end.signal);
        return 0;
    case MESSAGE_INSPECT:
        inspector_begin(proxy->inspector, message->inspect);
        return 0;
    case MESSAGE_STDIN:
        input_write(parts->input, message->proc.rank, message->input);
        return 0;
    case MESSAGE_REPLY:
        answer(proxy, message->proc, message->reply.call, message->reply.ok, message->reply.value);
        return 0;
    default:
        return error_set(err, "a message that a parent may not send now");
    }
}

static int on_parent_message(struct proxy *proxy, const struct message *message, struct error *err)
{
    if (proxy->phase == PHASE_UNCONFIGURED)
        return message->type == MESSAGE_SETUP ? configure(proxy, &message->setup, err)
                                              : error_set(err, "a message before 'setup'");
    /* It may be about a job that was over before this node came up. */
    bool is_event = message->type == MESSAGE_RANK_EVENT || message->type == MESSAGE_EVENT;
    if (is_event && !job_table_has(&proxy->node.job_table, message->proc))
        return 0;
    if (message_check(message, &proxy->node.job_table, err) < 0)
        return -1;
    enum route route = message_route(message->type);
    if (route == ROUTE_ALL)
        children_broadcast(proxy->children, message);
    uint32_t node = route == ROUTE_RANK ? job_table_node_of(&proxy->node.job_table, message->proc)
                                        : proxy->node.id;
    if (node == proxy->node.id)
        return handle(proxy, message, err);
    children_send(proxy->children, node, message);
    return 0;
}

void from_parent_read(void *arg)
{
    struct proxy *proxy = arg;
    struct message message;
    struct error err;
    enum decode result;
    while ((result = channel_receive(&proxy->node.parent, &message, &err)) == DECODE_OK) {
        if (on_parent_message(proxy, &message, &err) < 0)
            break;
    }
    if (result != DECODE_NEED_MORE) {
        error_prefix(&err, "our parent broke the protocol");
        shutdown_without_parent(proxy, err.text);
    } else if (connection_ended(proxy->node.parent.connection)) {
        shutdown_without_parent(proxy, "");
    } else if (proxy->phase > PHASE_ENDING) {
        shutdown_advance_soon(proxy);
    }
}
