#include "hydra_proxy/from_parent.h"

#include "base/text.h"
#include "bootstrap/launcher.h"
#include "hydra_proxy/ending.h"
#include "hydra_proxy/from_children.h"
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
        pmix_door_answer(proxy->parts.pmix, call, ok, value);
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

static void on_pulse(void *arg, enum pulse_news news, double seconds UNUSED)
{
    if (news == PULSE_LOST)
        ending_as_orphan(arg, "our parent has been silent for the --node-timeout");
}

static bool create_parts(struct proxy *proxy, const struct setup *setup)
{
    struct node *node = &proxy->node;
    struct links_config config = {
        .loop = node->loop,
        .starter = &node->starter,
        .trust = proxy->origin->parent == PEER_TCP ? &proxy->origin->trust : NULL,
        .setup = *setup,
        .start_timeout = MIN(CHILD_START_SECONDS, setup->launch_timeout_ms / 1e3 / 3),
        .watching = true,
    };
    proxy->links = links_create(&config, &from_children, proxy);
    if (!proxy->links)
        return false;
    proxy->pulse = pulse_create(node->loop, &node->parent, proxy->origin->parent,
                                setup->node_timeout_ms / 1e3, on_pulse, proxy);
    pulse_follow_login(proxy->pulse);
    proxy->merger = merger_create(node);
    struct ranks_context *parts = &proxy->parts;
    parts->node = node;
    parts->wireup = wireup_create(node, proxy->links, on_answer, proxy);
    parts->machine = machine_create(node);
    parts->pmi = pmi_service_create(node, parts->wireup, parts->machine);
    parts->input = input_create(node, (int)setup->stdin_fd);
    parts->output = output_create(node);
    parts->pmix = pmix_door_create(&(struct pmix_host_context){node, proxy->links, parts->wireup,
                                                               parts->output, parts->machine},
                                   parts->pmi);
    proxy->ranks = ranks_create(parts);
    proxy->inspector = inspector_create(parts, proxy->ranks, proxy->links);
    proxy->leftovers = (struct leftovers){.node = node, .output = parts->output};
    return true;
}

static int configure(struct proxy *proxy, const struct setup *setup, struct error *err)
{
    struct node *node = &proxy->node;
    struct tree nodes;
    if (setup->launcher >= LAUNCHER_KIND_COUNT || setup->fanout == 0 ||
        setup->node_timeout_ms == 0 || !tree_unpack(setup->nodes, &nodes))
        return error_set(err, "a malformed 'setup' message");
    node->id = nodes.nodes[0].id;
    node->name = text_copy(nodes.nodes[0].name);
    node->other_user = nodes.nodes[0].user;
    for (size_t i = 0; i < nodes.count; i++)
        nodeset_append(&node->reach, nodes.nodes[i].id);
    signals_ignore_exactly(setup->ignored_signals);
    umask(setup->umask);

    bool created = create_parts(proxy, setup);
    if (created) {
        proxy->phase = PHASE_RUNNING;
        links_start(proxy->links, &(struct tree){nodes.nodes + 1, nodes.count - 1}, setup->fanout);
    }
    tree_free(&nodes);
    return created ? 0 : error_set(err, "a 'setup' message with no agent");
}

static int add_job(struct proxy *proxy, struct bytes packed, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(packed);
    if (!spec || !job_spec_is_complete(spec) || spec->id < proxy->node.roster.count) {
        job_spec_destroy(spec);
        return error_set(err, "a malformed 'job' message");
    }
    roster_add(&proxy->node.roster, spec);
    wireup_add_job(proxy->parts.wireup, spec);
    ranks_add_job(proxy->ranks, spec);
    return 0;
}

static int survey(struct proxy *proxy, struct bytes packed, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(packed);
    bool sound = spec && spec->apps[0].wdir;
    if (sound)
        machine_report_slots(proxy->parts.machine, spec);
    job_spec_destroy(spec);
    return sound ? 0 : error_set(err, "a malformed 'survey' message");
}

static int obey(struct proxy *proxy, const struct message *message, struct error *err)
{
    const struct ranks_context *parts = &proxy->parts;
    switch (message->type) {
    case MESSAGE_HEARTBEAT:
        pulse_hear(proxy->pulse, message);
        return 0;
    case MESSAGE_OUTPUT_CREDIT:
        output_add_credit(parts->output, message->credit.stream, message->credit.amount);
        links_give_credit(proxy->links);
        return 0;
    case MESSAGE_FENCE_RELEASE:
        return wireup_release(parts->wireup, message) ? 0 : error_set(err, "a stray release");
    case MESSAGE_JOB:
        return add_job(proxy, message->job, err);
    case MESSAGE_SURVEY:
        return survey(proxy, message->job, err);
    case MESSAGE_RANK_EVENT:
    case MESSAGE_EVENT:
        pmix_door_deliver(parts->pmix, message);
        return 0;
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        proxy_route_across(proxy, message);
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
        ending_begin(proxy, message->end.how, (int)message->end.signal);
        return 0;
    case MESSAGE_INSPECT:
        inspector_begin(proxy->inspector, message->inspect);
        return 0;
    case MESSAGE_STDIN:
        input_feed(parts->input, message->proc.rank, message->input);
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
    if (is_event && !roster_has(&proxy->node.roster, message->proc))
        return 0;
    if (message_check(message, &proxy->node.roster, err) < 0)
        return -1;
    enum route route = message_route(message->type);
    if (route == ROUTE_ALL)
        links_broadcast(proxy->links, message);
    uint32_t node =
        route == ROUTE_RANK ? roster_node_of(&proxy->node.roster, message->proc) : proxy->node.id;
    if (node == proxy->node.id)
        return obey(proxy, message, err);
    links_send(proxy->links, node, message);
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
        ending_as_orphan(proxy, err.text);
    } else if (connection_ended(proxy->node.parent.connection)) {
        ending_as_orphan(proxy, "");
    } else if (proxy->phase > PHASE_ENDING) {
        ending_advance_soon(proxy);
    }
}
