#include "simulator/flows.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define ENVELOPE_BYTES 16
/* A flow's weight is 1 over the time that this many bytes would take, link after link. */
#define WEIGHT_BYTES 8775.0
/* Acknowledgements load the way back by this part of the flow. */
#define LOAD_OF_WAY_BACK 0.05
/* No more than this is under way in a round trip. */
#define WINDOW_BYTES 4194304.0
#define TOLERANCE 1e-9

static const struct size_class {
    uint64_t above;
    double latency_factor;
    double efficiency;
} size_classes[] = {
    {65472, 11.6436, 0.940694}, {15424, 3.48845, 0.697866}, {9376, 2.59299, 0.58729},
    {5776, 2.18796, 1.08739},   {3484, 1.88101, 0.77493},   {1426, 1.61075, 0.608902},
    {732, 1.9503, 0.341987},    {257, 1.95341, 0.338112},   {0, 2.01467, 0.812084},
};

struct shared_link {
    double bandwidth;
    struct list uses;
    uint64_t visit;
    /* During a solution, for the flows that have no share yet. */
    double unspent;
    double demand; /* their loads times their weights */
    size_t open_count;
};

struct link_use {
    struct list_link in_link;
    struct shared_link *link;
    struct flow *flow;
    double load;
};

static struct shared_link *find_link(struct flows *flows, const struct route_hop *hop)
{
    struct shared_link *link = table_get(&flows->links, KEY_OF(hop->name));
    if (!link) {
        link = memory_zeroed(1, sizeof *link);
        link->bandwidth = hop->kind.bandwidth;
        table_put(&flows->links, KEY_OF(hop->name), link);
    }
    return link;
}

static void add_uses(struct flow *flow, struct flows *flows, const struct link_route *route,
                     double load)
{
    flow->uses = memory_resize(flow->uses, flow->use_count + route->length + 1, sizeof *flow->uses);
    for (const struct route_hop *hop = route->hops; hop < route->hops + route->length; hop++) {
        if (hop->kind.sharing == SHARING_FAT_PIPE)
            flow->share_max = MIN(flow->share_max, hop->kind.bandwidth / load);
        else
            flow->uses[flow->use_count++] =
                (struct link_use){.link = find_link(flows, hop), .flow = flow, .load = load};
    }
}

void flow_init(struct flow *flow, struct flows *flows, uint32_t from, uint32_t to, uint64_t size)
{
    size += ENVELOPE_BYTES;
    const struct size_class *class = size_classes;
    while (size <= class->above)
        class ++;
    struct link_route route;
    route_find(flows->platform, from, to, &route);
    double latency = 0;
    double penalty = 0;
    for (size_t i = 0; i < route.length; i++) {
        const struct link_kind *kind = &route.hops[i].kind;
        latency += kind->latency;
        penalty += kind->latency + WEIGHT_BYTES / kind->bandwidth;
    }
    *flow = (struct flow){
        .latency = latency * class->latency_factor,
        .bytes_left = (double)size,
        .efficiency = class->efficiency,
        .weight = penalty > 0 ? 1 / penalty : 1,
        .share_max = latency > 0 ? WINDOW_BYTES / (2 * latency) : INFINITY,
    };
    add_uses(flow, flows, &route, 1);
    route_find(flows->platform, to, from, &route);
    add_uses(flow, flows, &route, LOAD_OF_WAY_BACK);
}

static void note_change(struct flows *flows, struct shared_link *link)
{
    if (link->visit > flows->solutions)
        return;
    link->visit = flows->solutions + 1;
    flows->changed =
        memory_grow(flows->changed, flows->changed_count, sizeof(struct shared_link *));
    flows->changed[flows->changed_count++] = link;
}

static void set_share(struct flow *flow, struct agenda *agenda, double share)
{
    double rate = share * flow->efficiency;
    if (fabs(rate - flow->rate) <= flow->rate * TOLERANCE)
        return;
    flow->bytes_left -= flow->rate * (agenda->now - flow->since);
    flow->since = agenda->now;
    flow->rate = rate;
    agenda_set(agenda, flow->end, agenda->now + flow->bytes_left / rate);
}

void flow_start(struct flow *flow, struct flows *flows, struct alarm *end)
{
    flow->end = end;
    for (struct link_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
        list_append(&use->link->uses, &use->in_link);
        note_change(flows, use->link);
    }
    if (flow->use_count == 0)
        set_share(flow, flows->agenda, flow->share_max);
}

void flow_stop(struct flow *flow, struct flows *flows)
{
    for (struct link_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
        list_remove(&use->link->uses, &use->in_link);
        note_change(flows, use->link);
    }
}

void flow_free(struct flow *flow)
{
    free(flow->uses);
}

static void include_flow(struct flows *flows, struct flow *flow)
{
    if (flow->visit > flows->solutions)
        return;
    flow->visit = flows->solutions + 1;
    flow->is_fixed = false;
    flows->affected = memory_grow(flows->affected, flows->affected_count, sizeof(struct flow *));
    flows->affected[flows->affected_count++] = flow;
    for (size_t i = 0; i < flow->use_count; i++)
        note_change(flows, flow->uses[i].link);
}

/* A change reaches only the flows that are tied to it by a chain of common links. */
static void find_affected(struct flows *flows)
{
    for (size_t i = 0; i < flows->changed_count; i++) {
        struct shared_link *link = flows->changed[i];
        link->unspent = link->bandwidth;
        link->demand = 0;
        link->open_count = 0;
        LIST_EACH (use, &link->uses, struct link_use, in_link) {
            link->demand += use->load * use->flow->weight;
            link->open_count++;
            include_flow(flows, use->flow);
        }
    }
}

static void fix_share(struct flows *flows, struct flow *flow, double share)
{
    flow->is_fixed = true;
    for (struct link_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
        use->link->unspent -= use->load * share;
        use->link->demand -= use->load * flow->weight;
        use->link->open_count--;
    }
    set_share(flow, flows->agenda, share);
}

/* The lowest share for each unit of weight that fills a link. Drops links that have no open flow.
 */
static double find_level(struct flows *flows)
{
    double level = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < flows->changed_count; i++) {
        struct shared_link *link = flows->changed[i];
        if (link->open_count > 0) {
            level = MIN(level, link->unspent / link->demand);
            flows->changed[kept++] = link;
        }
    }
    flows->changed_count = kept;
    return level;
}

/* Returns whether any flow reaches its own limit below LEVEL. Drops those that are fixed. */
static bool fix_limited_flows(struct flows *flows, double level)
{
    bool found = false;
    size_t kept = 0;
    for (size_t i = 0; i < flows->affected_count; i++) {
        struct flow *flow = flows->affected[i];
        if (!flow->is_fixed && flow->share_max < level * flow->weight) {
            fix_share(flows, flow, flow->share_max);
            found = true;
        }
        if (!flow->is_fixed)
            flows->affected[kept++] = flow;
    }
    flows->affected_count = kept;
    return found;
}

static void fix_full_links(struct flows *flows, double level)
{
    for (size_t i = 0; i < flows->changed_count; i++) {
        struct shared_link *link = flows->changed[i];
        if (link->open_count == 0 || link->unspent / link->demand > level * (1 + TOLERANCE))
            continue;
        LIST_EACH (use, &link->uses, struct link_use, in_link)
            if (!use->flow->is_fixed)
                fix_share(flows, use->flow, level * use->flow->weight);
    }
}

/* Progressive filling: all shares rise together, and each stops when a link of its own is full. */
void flows_solve(struct flows *flows)
{
    find_affected(flows);
    while (flows->changed_count > 0) {
        double level = find_level(flows);
        if (!fix_limited_flows(flows, level))
            fix_full_links(flows, level);
    }
    flows->solutions++;
}

void flows_free(struct flows *flows)
{
    table_free(&flows->links, free);
    free(flows->changed);
    free(flows->affected);
}
