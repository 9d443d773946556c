#include "mpiexec/pool/agents.h"

#include "base/memory.h"
#include "base/text.h"

#include <unistd.h>

static const char *name_of(const struct agents *agents, uint32_t node)
{
    return nodes_name(&agents->hosts->placement.nodes, node);
}

static void on_notice(void *arg, uint32_t node, const char *text)
{
    const struct agents *agents = arg;
    struct error notice;
    error_set(&notice, "on %s, %s", name_of(agents, node), text_excerpt(bytes_of(text)).text);
    agents->host->notice(agents->arg, notice.text);
}

static void fail_on(const struct agents *agents, uint32_t node, const char *why)
{
    struct error err;
    error_set(&err, "cannot start on %s: %s", name_of(agents, node), why);
    agents->host->failed(agents->arg, err.text);
}

static void tell_of_shared_cpus(struct agents *agents)
{
    for (uint32_t node = 0; node < agents->offer.count; node++) {
        struct node_size size = agents->offer.nodes[node].size;
        if (size.slots <= size.threads)
            continue;
        struct error text;
        error_set(&text, "the pool has %u slots for %u CPU%s, so jobs will share CPUs", size.slots,
                  size.threads, text_plural(size.threads));
        on_notice(agents, node, text.text);
        return;
    }
}

static int add_inventory(struct agents *agents, uint32_t node, struct bytes packed,
                         struct error *err)
{
    struct inventory inventory;
    struct offered_node *offered = &agents->offer.nodes[node];
    if (!inventory_unpack(packed, &inventory) || offered->size.slots) {
        inventory_free(&inventory);
        return error_set(err, "a malformed 'inventory' message");
    }
    const struct job_config *config = agents->run.config;
    uint32_t slots = agents->hosts->slots[node];
    if (config->has_ppn_option && config->slot_object && !text_equal(config->slot_object, "core"))
        slots = inventory.cpu_count;
    allocator_set_node(&agents->allocator, node, inventory, slots);
    offered->size = agents->allocator.nodes[node].size;
    agents->offer.is_pretended |= inventory.is_pretended;
    if (--agents->inventories_awaited == 0 && run_is_active(&agents->run)) {
        tell_of_shared_cpus(agents);
        agents->host->ready(agents->arg);
    }
    return 0;
}

static int on_message(void *arg, uint32_t node, const struct message *message, struct error *err)
{
    struct agents *agents = arg;
    bool is_ready = agents->inventories_awaited == 0;
    switch (message->type) {
    case MESSAGE_INVENTORY:
        return add_inventory(agents, node, message->pool, err);
    case MESSAGE_SLOT_QUERY_FAILED:
        fail_on(agents, node, message->node.text);
        return 0;
    case MESSAGE_TUNNEL_UP:
    case MESSAGE_TUNNEL_CLOSED:
        if (is_ready)
            agents->host->tunnel_message(agents->arg, node, message);
        return 0;
    case MESSAGE_NODE_SIGNALLED:
        if (is_ready)
            agents->host->signalled(agents->arg, node, (int)message->node.signal);
        else
            fail_on(agents, node, "its agent was told to end");
        return 0;
    case MESSAGE_NOTICE:
        on_notice(agents, node, message->node.text);
        return 0;
    default:
        return 0;
    }
}

static bool has_room(void *arg UNUSED, enum stdio_stream stream UNUSED)
{
    return true;
}

static void on_unreachable(void *arg, const struct node_tree *branch, const char *why)
{
    fail_on(arg, branch->nodes[0].id, why);
}

static void on_lost(void *arg, uint32_t node, const char *why)
{
    const struct agents *agents = arg;
    if (agents->inventories_awaited > 0)
        fail_on(agents, node, why);
    else
        agents->host->lost(agents->arg, node, why);
}

static void on_closed(void *arg)
{
    const struct agents *agents = arg;
    agents->host->closed(agents->arg);
}

static struct connection *take_check_in(void *arg, uint32_t node)
{
    const struct agents *agents = arg;
    return connect_back_take(agents->nodes.connect_back, node);
}

static const struct children_host children_host = {
    on_message, has_room, on_unreachable, on_lost, on_notice, on_closed, take_check_in,
};

/* Starting nodes raises no event but a failure. */
static void on_run_event(void *arg, struct run_event event)
{
    const struct agents *agents = arg;
    agents->host->failed(agents->arg, event.text);
}

static void prepare_offer(struct agents *agents)
{
    const struct nodes *nodes = &agents->hosts->placement.nodes;
    struct pool_offer *offer = &agents->offer;
    offer->count = (uint32_t)nodes->all.count;
    offer->nodes = memory_zeroed(offer->count, sizeof *offer->nodes);
    offer->names_are_nodes = nodes->names_are_nodes;
    strings_add_all(&offer->env, &agents->hosts->query->env);
    for (uint32_t i = 0; i < offer->count; i++) {
        const struct tree_node *node = &nodes->all.nodes[i];
        offer->nodes[i] = (struct offered_node){
            .name = text_copy(node->name),
            .user = node->user ? text_copy(node->user) : NULL,
            .is_forked = start_nodes_is_forked(&agents->run, node),
        };
    }
    agents->inventories_awaited = agents->allocator.count = offer->count;
    agents->allocator.nodes = memory_zeroed(offer->count, sizeof *agents->allocator.nodes);
}

int agents_start(struct agents *agents, struct event_base *loop, const struct starter *starter,
                 const struct job_config *config, struct error *err)
{
    struct run *run = &agents->run;
    *run = (struct run){config, &agents->hosts->placement, .loop = loop, .step = on_run_event,
                        .arg = agents};
    run->finish = loop_timer(loop, on_closed, agents);
    agents->nodes = (struct start_nodes){run, .starter = starter, .cannot_relay = true};
    if (start_nodes_open(&agents->nodes, false, &children_host, agents, err) < 0)
        return -1;
    prepare_offer(agents);
    struct buffer packed = {0};
    job_spec_pack(&packed, agents->hosts->query);
    children_broadcast(run->children, &(struct message){.type = MESSAGE_INVENTORY_QUERY,
                                                        .job = buffer_bytes(&packed)});
    buffer_free(&packed);
    start_nodes_for_job(&agents->nodes, agents->hosts->query);
    return 0;
}

void agents_reaped(struct agents *agents, pid_t pid, int wait_status)
{
    if (!children_reaped(agents->run.children, pid, wait_status) && agents->nodes.connect_back)
        connect_back_reaped(agents->nodes.connect_back, pid, wait_status);
}

void agents_end(struct agents *agents, enum ending how)
{
    struct run *run = &agents->run;
    enum run_state state = how == ENDING_KILL ? RUN_KILLING : RUN_FINISHING;
    if (state <= run->lifecycle.state)
        return;
    run->lifecycle.state = state;
    children_broadcast(run->children, &(struct message){.type = MESSAGE_END, .end.how = how});
    if (agents->nodes.connect_back)
        connect_back_close(agents->nodes.connect_back);
    run_check_finished(run);
}

bool agents_have_ended(struct agents *agents)
{
    if (run_is_active(&agents->run) || !children_all_closed(agents->run.children))
        return false;
    return !agents->nodes.connect_back || connect_back_finish(agents->nodes.connect_back);
}

void agents_free(struct agents *agents)
{
    if (agents->nodes.run)
        start_nodes_close(&agents->nodes);
    loop_forget(&agents->run.finish);
    allocator_free(&agents->allocator);
    pool_offer_free(&agents->offer);
}
