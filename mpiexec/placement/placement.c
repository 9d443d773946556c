#include "mpiexec/placement/placement.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/hostfile.h"
#include "mpiexec/placement/arrange_hosts.h"
#include "mpiexec/placement/simulated_hosts.h"

#include <stdlib.h>
#include <sys/param.h>

/* One job while it is being placed. */
struct node_tally {
    struct placement *placement;
    struct rankmap *map;
    uint32_t *on_node; /* its ranks on each */
    size_t node_count;
    uint64_t own_slots;
};

static bool needs_slot_query(const struct placement *placement, const struct host *host)
{
    return placement->mapping.per_object || host->bare != NOT_BARE;
}

/* What the node of HOST has answered, or 0. */
static uint32_t slots_from_query(struct placement *placement, const struct host *host)
{
    uint32_t node;
    struct error ignored; /* it is reported when ranks are placed on the host */
    if (!placement->queried_slots || !needs_slot_query(placement, host) ||
        nodes_find_or_add(&placement->nodes, host, &node, &ignored) < 0)
        return 0;
    return node < placement->queried_count ? placement->queried_slots[node] : 0;
}

static uint32_t slots_of(struct placement *placement, const struct host *host)
{
    const struct node_mapping *mapping = &placement->mapping;
    uint32_t limit = mapping->per_node ? mapping->per_node : placement->ranks_per_node;
    uint32_t slots = slots_from_query(placement, host);
    if (slots == 0)
        return limit ? limit : host->slots;
    if (!mapping->per_object) {
        slots = MAX(1, slots / MAX(1, mapping->cpus_per_rank));
        limit = host->max_slots;
    }
    return limit ? MIN(slots, limit) : slots;
}

static uint64_t count_slots(struct placement *placement, const struct hostlist *hosts)
{
    uint64_t count = 0;
    for (size_t i = 0; i < hosts->count; i++)
        count += slots_of(placement, &hosts->hosts[i]);
    return count;
}

static int too_many_for_one_host(struct error *err)
{
    return error_set(err, "more than %d ranks on one host, which is the limit", NODE_RANKS_MAX);
}

static int too_many_for_one_job(struct error *err)
{
    return error_set(err, "more than %d ranks in one job, which is the limit", RANKS_MAX);
}

/* Puts up to WANTED ranks on HOST, as far as its max_slots allows. Returns how many, or -1. */
static int put_on(struct node_tally *tally, const struct host *host, uint32_t wanted,
                  struct error *err)
{
    uint32_t node;
    if (nodes_find_or_add(&tally->placement->nodes, host, &node, err) < 0)
        return -1;
    while (tally->node_count <= node) {
        tally->on_node = memory_grow(tally->on_node, tally->node_count, sizeof *tally->on_node);
        tally->on_node[tally->node_count++] = 0;
    }
    uint32_t *present = &tally->on_node[node];
    if (host->max_slots)
        wanted = MIN(wanted, host->max_slots - MIN(*present, host->max_slots));
    if (*present + wanted > NODE_RANKS_MAX)
        return too_many_for_one_host(err);
    if (wanted > 0)
        rankmap_append(tally->map, node, wanted);
    *present += wanted;
    return (int)wanted;
}

/* Both put some of the LEFT ranks on the next host, and return how many, or -1. */

static int fill_next_host(struct node_tally *tally, struct host_slots *slots, uint32_t left,
                          struct error *err)
{
    const struct host *host = &slots->hosts.hosts[slots->current];
    bool takes_one = slots->are_all_taken && tally->placement->spreads_excess;
    uint32_t vacant = takes_one ? 1 : slots_of(tally->placement, host) - slots->taken;
    int placed = put_on(tally, host, MIN(left, vacant), err);
    if (placed < 0)
        return -1;
    slots->taken += (uint32_t)placed;
    if ((uint32_t)placed < left || (uint32_t)placed == vacant) {
        slots->current = (slots->current + 1) % slots->hosts.count;
        slots->taken = 0;
        slots->are_all_taken |= slots->current == 0;
    }
    return placed;
}

static void begin_round(struct placement *placement, struct host_slots *slots)
{
    size_t kept = 0;
    slots->round++;
    for (size_t i = 0; i < slots->open_count; i++) {
        if (slots_of(placement, &slots->hosts.hosts[slots->open[i]]) > slots->round)
            slots->open[kept++] = slots->open[i];
    }
    if (kept == 0) {
        slots->round = 0;
        slots->open = memory_resize(slots->open, slots->hosts.count, sizeof *slots->open);
        for (; kept < slots->hosts.count; kept++)
            slots->open[kept] = (uint32_t)kept;
    }
    slots->open_count = kept;
    slots->current = 0;
}

static int round_robin_next_host(struct node_tally *tally, struct host_slots *slots,
                                 struct error *err)
{
    if (slots->current == slots->open_count)
        begin_round(tally->placement, slots);
    return put_on(tally, &slots->hosts.hosts[slots->open[slots->current++]], 1, err);
}

static int place_app(struct node_tally *tally, struct host_slots *slots, struct app *app,
                     struct error *err)
{
    const struct node_mapping *mapping = &tally->placement->mapping;
    uint64_t available = count_slots(tally->placement, &slots->hosts);
    uint64_t size = app->size ? app->size : available;
    if (size > RANKS_MAX - tally->map->size)
        return too_many_for_one_job(err);
    if (size > (uint64_t)slots->hosts.count * NODE_RANKS_MAX)
        return too_many_for_one_host(err);
    app->size = (uint32_t)size;
    slots->used += size;
    if (mapping->no_oversubscribe && slots->used > available)
        return error_set(err, "%u ranks do not fit in the slots, and may not oversubscribe them",
                         app->size);

    size_t full_in_a_row = 0;
    for (uint32_t left = app->size; left > 0;) {
        int placed = mapping->by_node ? round_robin_next_host(tally, slots, err)
                                      : fill_next_host(tally, slots, left, err);
        if (placed < 0)
            return -1;
        full_in_a_row = placed ? 0 : full_in_a_row + 1;
        if (full_in_a_row > (mapping->by_node ? available : 0) + slots->hosts.count)
            return error_set(err, "%u ranks do not fit within the hosts' max_slots", app->size);
        left -= (uint32_t)placed;
    }
    return 0;
}

static void free_slots(struct host_slots *slots)
{
    hostlist_free(&slots->hosts);
    free(slots->open);
}

static bool has_own_hosts(const struct app *app)
{
    return app->hosts || app->host_file;
}

static int read_own_hosts(struct placement *placement, const struct app *app,
                          struct hostlist *hosts, struct error *err)
{
    int result = app->hosts ? hostlist_parse(hosts, app->hosts, err)
                            : hostfile_read(hosts, app->host_file, err);
    return result < 0 ? -1 : arrange_hosts(placement, hosts, err);
}

static int place_on_own_hosts(struct node_tally *tally, struct app *app, struct error *err)
{
    struct host_slots own = {0};
    int result = read_own_hosts(tally->placement, app, &own.hosts, err);
    if (result == 0)
        result = place_app(tally, &own, app, err);
    tally->own_slots += count_slots(tally->placement, &own.hosts);
    free_slots(&own);
    return result;
}

static int add_nodes_to_query(struct placement *placement, const struct hostlist *hosts,
                              struct error *err)
{
    for (size_t i = 0; i < hosts->count; i++) {
        uint32_t node;
        if (needs_slot_query(placement, &hosts->hosts[i]) &&
            nodes_find_or_add(&placement->nodes, &hosts->hosts[i], &node, err) < 0)
            return -1;
    }
    return 0;
}

int placement_prepare_query(struct placement *placement, const struct job_spec *spec,
                            struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < spec->app_count && result == 0; i++) {
        struct hostlist own = {0};
        if (has_own_hosts(&spec->apps[i]))
            result = read_own_hosts(placement, &spec->apps[i], &own, err);
        if (result == 0)
            result = add_nodes_to_query(placement, own.count ? &own : &placement->slots.hosts, err);
        hostlist_free(&own);
    }
    placement->queried_count = placement->nodes.all.count;
    if (placement->queried_count > 0)
        placement->queried_slots =
            memory_zeroed(placement->queried_count, sizeof *placement->queried_slots);
    return result;
}

int placement_place(struct placement *placement, struct job_spec *spec, struct error *err)
{
    placement->slots.used = 0;
    struct node_tally tally = {.placement = placement, .map = &spec->map};
    int result = 0;
    for (size_t i = 0; i < spec->app_count && result == 0; i++) {
        struct app *app = &spec->apps[i];
        result = has_own_hosts(app) ? place_on_own_hosts(&tally, app, err)
                                    : place_app(&tally, &placement->slots, app, err);
    }
    free(tally.on_node);
    if (spec->id == 0)
        placement->own_slots = tally.own_slots;
    if (result == 0)
        numbering_apply(placement->mapping.numbering, spec);
    return result;
}

/* NAME is a host, or "+nN" for one of the job's list. */
static int put_on_named(struct node_tally *tally, const char *name, struct error *err)
{
    const struct hostlist *listed = &tally->placement->slots.hosts;
    const char *relative = text_after(name, "+n");
    struct hostlist own = {0};
    uint32_t index = 0;
    int result = 0;
    if (!relative)
        result = hostlist_parse(&own, name, err);
    else if (!text_to_number(relative, (uint32_t)listed->count - 1, &index))
        result = error_set(err, "there is no host %s in a list of %zu", name, listed->count);
    if (result == 0)
        result = put_on(tally, relative ? &listed->hosts[index] : &own.hosts[0], 1, err);
    hostlist_free(&own);
    return result == 0 ? error_set(err, "%s has more ranks than its max_slots", name) : result;
}

int placement_place_listed(struct placement *placement, struct job_spec *spec,
                           const struct strings *hosts, bool repeats, struct error *err)
{
    uint64_t by_default = hosts->count;
    if (repeats && placement->ranks_per_node)
        by_default = MIN(placement_count_slots(placement), (uint64_t)RANKS_MAX + 1);
    uint64_t size = 0;
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        if (app->size == 0)
            app->size = size < by_default ? (uint32_t)(by_default - size) : 1;
        size += app->size;
    }
    if (size > hosts->count && (!repeats || hosts->count == 0))
        return error_set(err, "the rank file has no host for rank %zu", hosts->count);
    if (size > RANKS_MAX)
        return too_many_for_one_job(err);
    struct node_tally tally = {.placement = placement, .map = &spec->map};
    int result = 0;
    for (uint32_t rank = 0; rank < size && result == 0; rank++) {
        if (put_on_named(&tally, hosts->items[rank % hosts->count], err) < 0)
            result = error_prefix(err, "rank %u", rank);
    }
    free(tally.on_node);
    return result;
}

struct placement_state placement_override(struct placement *placement, struct node_mapping mapping,
                                          bool maps)
{
    struct placement_state before = {placement->mapping, placement->slots, placement->queried_slots,
                                     false};
    placement->mapping.numbering = mapping.numbering;
    if (!maps)
        return before;
    /* How far the list was filled means nothing once the slots or their order change. */
    before.starts_over = mapping.per_node || before.mapping.per_node || before.mapping.per_object ||
                         mapping.by_node != before.mapping.by_node;
    if (before.starts_over) {
        placement->slots = (struct host_slots){.hosts = before.slots.hosts};
        placement->queried_slots = NULL;
    }
    placement->mapping = mapping;
    placement->mapping.no_oversubscribe |= mapping.per_node > 0;
    return before;
}

void placement_restore(struct placement *placement, const struct placement_state *before)
{
    placement->mapping = before->mapping;
    if (!before->starts_over)
        return;
    free(placement->slots.open);
    placement->slots = before->slots;
    placement->queried_slots = before->queried_slots;
}

void placement_replace_hosts(struct placement *placement, struct hostlist hosts)
{
    free_slots(&placement->slots);
    placement->slots = (struct host_slots){.hosts = hosts};
}

uint64_t placement_count_slots(struct placement *placement)
{
    uint64_t shared = count_slots(placement, &placement->slots.hosts);
    return MAX(shared, placement->own_slots);
}

void placement_write_slots(struct placement *placement, struct buffer *out)
{
    const struct hostlist *list = &placement->slots.hosts;
    for (size_t i = 0; i < list->count; i++) {
        const struct host *host = &list->hosts[i];
        uint32_t slots = slots_of(placement, host);
        buffer_printf(out, "%s: %u slot%s\n", host->name, slots, text_plural(slots));
    }
}

void placement_free(struct placement *placement)
{
    simulated_hosts_destroy(placement->simulated);
    lease_close(placement->lease);
    allocation_free(&placement->allocation);
    nodes_free(&placement->nodes);
    free_slots(&placement->slots);
    free(placement->queried_slots);
}
