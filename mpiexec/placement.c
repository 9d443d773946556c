#include "mpiexec/placement.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hostfile.h"

#include <stdlib.h>
#include <sys/param.h>

/* One job while it is being placed. */
struct tally {
    struct placement *placement;
    struct rankmap *map;
    uint32_t *on_node; /* its ranks on each */
    size_t node_count;
};

static uint32_t slots_of(const struct placement *placement, const struct host *host)
{
    return placement->ranks_per_node ? placement->ranks_per_node : host->slots;
}

static uint64_t count_slots(const struct placement *placement, const struct hostlist *hosts)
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

/* Puts up to WANTED ranks on HOST, as far as its max_slots allows. Returns how many, or -1. */
static int put_on(struct tally *tally, const struct host *host, uint32_t wanted, struct error *err)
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

static int place_app(struct tally *tally, struct slots *slots, struct app *app, struct error *err)
{
    uint64_t size = app->size ? app->size : count_slots(tally->placement, &slots->hosts);
    if (size > RANKS_MAX - tally->map->size)
        return error_set(err, "more than %d ranks in one job, which is the limit", RANKS_MAX);
    if (size > (uint64_t)slots->hosts.count * NODE_RANKS_MAX)
        return too_many_for_one_host(err);
    app->size = (uint32_t)size;

    size_t full_in_a_row = 0;
    for (uint32_t left = app->size; left > 0;) {
        const struct host *host = &slots->hosts.hosts[slots->current];
        uint32_t vacant = slots_of(tally->placement, host) - slots->taken;
        int placed = put_on(tally, host, MIN(left, vacant), err);
        if (placed < 0)
            return -1;
        full_in_a_row = placed ? 0 : full_in_a_row + 1;
        if (full_in_a_row == slots->hosts.count)
            return error_set(err, "%u ranks do not fit within the hosts' max_slots", app->size);
        left -= (uint32_t)placed;
        slots->taken += (uint32_t)placed;
        if (left > 0 || (uint32_t)placed == vacant) {
            slots->current = (slots->current + 1) % slots->hosts.count;
            slots->taken = 0;
        }
    }
    return 0;
}

static int place_on_own_hosts(struct tally *tally, struct app *app, struct error *err)
{
    struct slots own = {0};
    int result = app->hosts ? hostlist_parse(&own.hosts, app->hosts, err)
                            : hostfile_read(&own.hosts, app->host_file, err);
    if (result == 0)
        result = place_app(tally, &own, app, err);
    hostlist_free(&own.hosts);
    return result;
}

/* Not through the parser: whatever this machine is called, it can run ranks. */
static void use_this_machine(struct placement *placement)
{
    struct hostlist *hosts = &placement->slots.hosts;
    hosts->hosts = memory_zeroed(1, sizeof *hosts->hosts);
    hosts->hosts[0].name = text_copy(locality_own_name(&placement->nodes.locality));
    hosts->hosts[0].slots = 1;
    hosts->count = 1;
}

int placement_place(struct placement *placement, struct job_spec *spec, struct error *err)
{
    if (placement->slots.hosts.count == 0)
        use_this_machine(placement);
    struct tally tally = {.placement = placement, .map = &spec->map};
    int result = 0;
    for (size_t i = 0; i < spec->app_count && result == 0; i++) {
        struct app *app = &spec->apps[i];
        result = app->hosts || app->host_file ? place_on_own_hosts(&tally, app, err)
                                              : place_app(&tally, &placement->slots, app, err);
    }
    free(tally.on_node);
    return result;
}

void placement_free(struct placement *placement)
{
    nodes_free(&placement->nodes);
    hostlist_free(&placement->slots.hosts);
}
