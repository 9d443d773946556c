#include "bench/scale/actor.h"

#include "base/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* ---- fences ---- */

static void collect(void *arg, struct bytes id UNUSED, uint32_t job, struct buffer *data)
{
    struct actor *proxy = arg;
    struct buffer puts = {0};
    kvs_export(proxy->store, bytes_of(""), &puts);
    if (puts.len > 0) {
        pack_u32(data, job);
        pack_bytes(data, buffer_bytes(&puts));
    }
    buffer_free(&puts);
    /* Nobody reads these stores again, and together they would take gigabytes. */
    if (proxy->port.shares) {
        kvs_destroy(proxy->store);
        proxy->store = kvs_create();
    }
}

static bool learn(struct actor *proxy, struct bytes data)
{
    struct unpack in = {.rest = data};
    while (in.rest.len > 0 && !in.failed) {
        unpack_u32(&in); /* there is only one job */
        if (!kvs_import(proxy->store, unpack_bytes(&in)))
            return false;
    }
    return !in.failed;
}

static void pass_up(void *arg, struct bytes id, uint32_t count, struct bytes data)
{
    struct actor *proxy = arg;
    struct message message = {.type = MESSAGE_FENCE_ARRIVE, .fence = {id, count, data}};
    wire_send_up(&proxy->stage->wire, &proxy->port, &proxy->parent->port, &message);
}

static void release(void *arg, struct bytes id, struct bytes data, const struct arrival *arrivals,
                    size_t count)
{
    struct actor *actor = arg;
    struct stage *stage = actor->stage;
    struct message message = {.type = MESSAGE_FENCE_RELEASE, .fence = {.id = id, .data = data}};
    for (size_t i = 0; i < count; i++) {
        uint32_t child = arrivals[i].child;
        if (child == NODE_NONE)
            stage->released++;
        else
            wire_send_down(&stage->wire, &actor->port, &stage->proxies[child].port, &message);
    }
    if (actor->store && !actor->port.shares && !learn(actor, data))
        wire_fail(&stage->wire, "a fence's data was garbled");
}

/* No rank leaves, so no fence breaks. */
static const struct fence_host fence_host = {
    .collect = collect, .pass_up = pass_up, .release = release};

void actor_enter_fence(struct actor *proxy, struct bytes id)
{
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        struct arrival arrival = {.child = NODE_NONE, .proc = {0, proxy->ranks[i]}};
        if (!fences_arrive(proxy->fences, id, arrival, 1, bytes_of("")))
            wire_fail(&proxy->stage->wire, "a rank could not enter the fence");
    }
}

/* ---- launch ---- */

static void add_nodes(struct nodeset *set, const struct tree *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        nodeset_append(set, nodes->nodes[i].id);
}

static void divide(struct actor *actor, const struct tree *below, uint32_t fanout)
{
    actor->fanout = fanout;
    actor->branch_count = MIN(below->count, fanout);
    actor->branches = memory_zeroed(actor->branch_count, sizeof *actor->branches);
    for (size_t i = 0; i < actor->branch_count; i++) {
        struct branch *branch = &actor->branches[i];
        branch->nodes = tree_branch(below, actor->branch_count, i);
        add_nodes(&branch->reach, &branch->nodes);
    }
}

static void start_child(struct actor *actor, const struct tree *nodes, struct bytes job)
{
    struct wire *wire = &actor->stage->wire;
    struct actor *child = &actor->stage->proxies[nodes->nodes[0].id];
    child->parent = actor;
    wire_greet(&child->port, &actor->port);

    struct buffer packed = {0};
    tree_pack(&packed, nodes);
    struct message message = {.type = MESSAGE_SETUP};
    message.setup = (struct setup){
        .agent = bytes_of("/usr/bin/ssh"),
        .proxy_path = "/usr/libexec/volley/hydra_proxy",
        .fanout = actor->fanout,
        .nodes = buffer_bytes(&packed),
    };
    wire_send_down(wire, &actor->port, &child->port, &message);
    buffer_free(&packed);

    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        message = (struct message){.type = MESSAGE_OUTPUT_CREDIT, .credit.stream = stream};
        wire_send_down(wire, &actor->port, &child->port, &message);
    }
    message = (struct message){.type = MESSAGE_JOB, .job = job};
    wire_send_down(wire, &actor->port, &child->port, &message);
}

static void start_children(struct actor *actor, struct bytes job)
{
    if (!actor->port.shares)
        buffer_append(&actor->history, job);
    for (size_t i = 0; i < actor->branch_count; i++)
        start_child(actor, &actor->branches[i].nodes, job);
}

void actor_launch(struct actor *mpiexec, struct job_spec *spec, const struct tree *nodes,
                  uint32_t fanout)
{
    roster_add(&mpiexec->roster, spec);
    mpiexec->fences = fences_create(&mpiexec->roster, NULL, &fence_host, mpiexec);
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    divide(mpiexec, nodes, fanout);
    start_children(mpiexec, buffer_bytes(&packed));
    buffer_free(&packed);
}

static int configure(struct actor *proxy, const struct setup *setup, struct error *err)
{
    struct tree nodes;
    if (!tree_unpack(setup->nodes, &nodes))
        return error_set(err, "a malformed list of nodes");
    proxy->node = nodes.nodes[0].id;
    add_nodes(&proxy->reach, &nodes);
    divide(proxy, &(struct tree){nodes.nodes + 1, nodes.count - 1}, setup->fanout);
    tree_free(&nodes);
    return 0;
}

static int add_job(struct actor *proxy, struct bytes packed, struct error *err)
{
    const struct roster *roster = &proxy->stage->mpiexec.roster;
    if (!proxy->port.shares) {
        struct job_spec *spec = job_spec_unpack(packed);
        if (!spec || !job_spec_is_complete(spec)) {
            job_spec_destroy(spec);
            return error_set(err, "a malformed job");
        }
        roster_add(&proxy->roster, spec);
        roster = &proxy->roster;
    }
    proxy->ranks = rankmap_ranks_on(&roster_job(roster, 0)->map, proxy->node, &proxy->rank_count);
    proxy->store = kvs_create();
    proxy->fences = fences_create(roster, &proxy->reach, &fence_host, proxy);
    start_children(proxy, packed);
    return 0;
}

/* ---- the stage ---- */

static int receive(struct port *to, const struct port *from, const struct message *message,
                   struct error *err)
{
    struct actor *actor = to->owner;
    const struct actor *sender = from->owner;
    switch (message->type) {
    case MESSAGE_SETUP:
        return configure(actor, &message->setup, err);
    case MESSAGE_JOB:
        return add_job(actor, message->job, err);
    case MESSAGE_FENCE_ARRIVE:
        if (!fences_arrive(actor->fences, message->fence.id,
                           (struct arrival){.child = sender->node}, message->fence.count,
                           message->fence.data))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_FENCE_RELEASE:
        if (!fences_release(actor->fences, message->fence.id, message->fence.data))
            return error_set(err, "a stray release");
        return 0;
    default: /* credit, which no output spends */
        return 0;
    }
}

static void open_actor(struct actor *actor, struct stage *stage, bool shares)
{
    actor->port = (struct port){.receive = receive, .owner = actor, .shares = shares};
    actor->stage = stage;
}

void stage_open(struct stage *stage, size_t node_count)
{
    open_actor(&stage->mpiexec, stage, false);
    stage->proxies = memory_zeroed(node_count, sizeof *stage->proxies);
    stage->proxy_count = node_count;
    for (size_t node = 0; node < node_count; node++)
        open_actor(&stage->proxies[node], stage, node > 0);
}

static void close_actor(struct actor *actor)
{
    for (size_t i = 0; i < actor->branch_count; i++) {
        tree_free(&actor->branches[i].nodes);
        nodeset_free(&actor->branches[i].reach);
    }
    free(actor->branches);
    fences_destroy(actor->fences);
    nodeset_free(&actor->reach);
    buffer_free(&actor->history);
    roster_free(&actor->roster);
    kvs_destroy(actor->store);
    free(actor->ranks);
}

void stage_close(struct stage *stage)
{
    for (size_t node = 0; node < stage->proxy_count; node++)
        close_actor(&stage->proxies[node]);
    free(stage->proxies);
    close_actor(&stage->mpiexec);
}
