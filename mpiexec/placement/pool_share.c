#include "mpiexec/placement/pool_share.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/options/pool_options.h"
#include "mpiexec/placement/task_size.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The programs of one job get the same, which is the most that any of them needs. */
static struct rank_size size_of_ranks(const struct job_spec *spec)
{
    struct rank_size largest = {0};
    for (const struct app *app = spec->apps; app < spec->apps + spec->app_count; app++) {
        struct error ignored; /* choose_binding has accepted the settings */
        struct policy *policy = policy_parse(&app->binding, &ignored);
        struct rank_size size = policy_rank_size(policy);
        policy_destroy(policy);
        if (size.cpus == 0)
            size.cpus = task_size_threads_beyond_slot(app);
        size.names_cpus |= largest.names_cpus;
        if (size.cpus >= largest.cpus)
            largest = size;
        largest.names_cpus = size.names_cpus;
    }
    return largest;
}

static uint32_t capacity_of(const struct offered_node *node, struct rank_size rank)
{
    if (node->is_gone)
        return 0;
    return node_size_capacity(node->size, rank, node->size.slots, node->size.gpus);
}

int pool_share_open(struct placement *placement, const struct job_spec *spec, struct error *err)
{
    placement->lease = lease_open(err);
    if (!placement->lease)
        return -1;
    const struct pool_offer *offer = &placement->lease->offer;
    struct rank_size rank = size_of_ranks(spec);
    bool any_fits = false;
    for (uint32_t i = 0; i < offer->count; i++)
        any_fits |= capacity_of(&offer->nodes[i], rank) > 0;
    /* If a rank fits nowhere, it is for the pool to give it whole nodes or to say why not. */
    for (uint32_t i = 0; i < offer->count; i++) {
        const struct offered_node *node = &offer->nodes[i];
        uint32_t slots = any_fits ? capacity_of(node, rank) : !node->is_gone;
        if (allocation_add(&placement->allocation, bytes_of(node->name), slots, i, err) < 0)
            return -1;
    }
    placement->launcher = LAUNCHER_POOL;
    placement->nodes.names_are_nodes = offer->names_are_nodes;
    placement->nodes.allocation = &placement->allocation;
    return placement->allocation.hosts.count ? 0 : error_set(err, "the pool has no node left");
}

/* The pool's number for the host NAME. */
static int find_in_pool(struct placement *placement, const char *name, uint32_t *node,
                        struct error *err)
{
    const struct pool_offer *offer = &placement->lease->offer;
    size_t index;
    if (allocation_find(&placement->allocation, name, &index)) {
        *node = placement->allocation.positions[index];
        return 0;
    }
    bool is_here = nodes_names_this_machine(&placement->nodes, name);
    for (*node = 0; *node < offer->count; (*node)++) {
        const char *offered = offer->nodes[*node].name;
        if (is_here ? nodes_names_this_machine(&placement->nodes, offered)
                    : text_equal(name, offered))
            return 0;
    }
    return error_set(err, "%s is not in the pool", name);
}

/* At least one on each node. The caller frees them. */
static uint32_t *count_ranks_on_nodes(const struct rankmap *map, size_t node_count)
{
    uint32_t *counts = memory_zeroed(node_count, sizeof *counts);
    for (const struct rank_block *block = map->blocks; block < map->blocks + map->block_count;
         block++) {
        for (uint32_t i = 0; i < block->node_count; i++)
            counts[block->first_node + i] += block->ranks_each;
    }
    for (size_t node = 0; node < node_count; node++)
        counts[node] = MAX(1, counts[node]);
    return counts;
}

static int ask_for_placed_nodes(struct placement *placement, const struct job_spec *spec,
                                struct pool_request *request, struct error *err)
{
    const struct node_tree *nodes = &placement->nodes.all;
    uint32_t *counts = count_ranks_on_nodes(&spec->map, nodes->count);
    int result = 0;
    for (uint32_t i = 0; i < nodes->count && result == 0; i++) {
        uint32_t node;
        result = find_in_pool(placement, nodes->nodes[i].name, &node, err);
        pool_request_add_node(request, node, counts[i]);
    }
    free(counts);
    return result;
}

static int ask_for_any_of(struct placement *placement, const struct hostlist *hosts,
                          struct pool_request *request, struct error *err)
{
    for (const struct host *host = hosts->hosts; host < hosts->hosts + hosts->count; host++) {
        uint32_t node;
        if (placement->arrangement.skip_local &&
            nodes_names_this_machine(&placement->nodes, host->name))
            continue;
        if (find_in_pool(placement, host->name, &node, err) < 0)
            return -1;
        pool_request_add_node(request, node, host->slots);
    }
    return 0;
}

/* Whether a choice among HOSTS would lose something that their list says. */
static bool is_more_than_a_choice(struct placement *placement, const struct hostlist *hosts)
{
    struct idset seen = {0};
    bool says_more = false;
    for (size_t i = 0; i < hosts->count && !says_more; i++) {
        const struct host *host = &hosts->hosts[i];
        uint32_t node;
        struct error ignored;
        says_more = host->binding || host->max_slots ||
                    find_in_pool(placement, host->name, &node, &ignored) < 0 ||
                    idset_has(&seen, node);
        if (!says_more)
            idset_add(&seen, node);
    }
    idset_free(&seen);
    return says_more;
}

static enum request_shape choose_shape(struct placement *placement, const struct job_spec *spec,
                                       const struct job_config *config, struct rank_size rank)
{
    const struct node_mapping *mapping = &placement->mapping;
    if (spec->map.size == 0 || config->rank_file || config->rank_map || placement->own_slots > 0)
        return SHAPE_FIXED;
    bool may_be_packed = !placement->ranks_per_node && !mapping->per_node && !mapping->by_node &&
                         mapping->numbering != NUMBER_IN_TURN && !rank.names_cpus &&
                         spec->map.size < placement_count_slots(placement);
    if (placement->has_named_hosts) {
        bool is_choice =
            may_be_packed && !is_more_than_a_choice(placement, &placement->slots.hosts);
        return is_choice ? SHAPE_PACKED : SHAPE_FIXED;
    }
    if (may_be_packed)
        return SHAPE_PACKED;
    bool uses_all = placement->nodes.all.count == placement->allocation.hosts.count;
    return uses_all ? SHAPE_FIXED : SHAPE_GROUPS;
}

/* A job that says how large it may grow gets room for the ranks that it will spawn. */
static uint32_t count_with_universe(struct placement *placement, const struct job_config *config,
                                    uint32_t ranks)
{
    uint32_t universe;
    if (!text_to_number(config->universe, RANKS_MAX, &universe))
        return ranks;
    return (uint32_t)MAX(ranks, MIN(universe, placement_count_slots(placement)));
}

static int make_request(struct placement *placement, const struct job_spec *spec,
                        const struct job_config *config, struct pool_request *request,
                        struct error *err)
{
    struct buffer command = {0};
    strings_join(&spec->apps[0].argv, ' ', &command);
    *request = (struct pool_request){
        .command = text_copy(text_excerpt(buffer_bytes(&command)).text),
        .parent = (uint32_t)getppid(),
        .skips_queue = config->dry_run || pool_options_has(config, "--oversubscribe"),
        .rank = size_of_ranks(spec),
        .ranks = MAX(1, spec->map.size),
    };
    buffer_free(&command);
    request->rank.names_cpus |= spec->map.size == 0 || config->rank_file;
    request->shape = choose_shape(placement, spec, config, request->rank);
    if (request->shape == SHAPE_FIXED)
        return ask_for_placed_nodes(placement, spec, request, err);
    if (request->shape == SHAPE_PACKED) {
        request->ranks = count_with_universe(placement, config, request->ranks);
        return ask_for_any_of(placement, &placement->slots.hosts, request, err);
    }
    request->group_count = (uint32_t)placement->nodes.all.count;
    request->groups = count_ranks_on_nodes(&spec->map, request->group_count);
    return ask_for_any_of(placement, &placement->allocation.hosts, request, err);
}

/* The granted nodes become the only hosts, and keep their numbers if they are the same. */
static int move_to_grant(struct placement *placement, enum request_shape shape, struct error *err)
{
    const struct lease *lease = placement->lease;
    struct nodes *nodes = &placement->nodes;
    if (shape != SHAPE_FIXED)
        nodes_clear(nodes);
    struct hostlist hosts = {.count = lease->grant.cpus.count};
    hosts.hosts = memory_zeroed(hosts.count, sizeof *hosts.hosts);
    int result = 0;
    for (uint32_t i = 0; i < hosts.count && result == 0; i++) {
        const struct offered_node *offered = &lease->offer.nodes[lease->grant.nodes[i].node];
        struct host *host = &hosts.hosts[i];
        uint32_t id = i;
        host->name = text_copy(shape == SHAPE_FIXED ? nodes_name(nodes, i) : offered->name);
        host->slots = lease->grant.nodes[i].ranks;
        if (shape != SHAPE_FIXED)
            result = nodes_find_or_add(nodes, host, &id, err);
        if (result == 0 && id != i)
            result = error_set(err, "%s is in the pool under two names", host->name);
        if (result == 0 && offered->user)
            text_replace(&nodes->all.nodes[i].user, offered->user);
    }
    placement_replace_hosts(placement, hosts);
    return result;
}

int pool_share_acquire(struct placement *placement, struct job_spec *spec,
                       const struct job_config *config, struct error *err)
{
    if (!placement->lease || lease_has_node(placement->lease, 0))
        return 0;
    struct pool_request request;
    int result = make_request(placement, spec, config, &request, err);
    enum request_shape shape = request.shape;
    if (result == 0)
        result = lease_acquire(placement->lease, &request, &spec->pool, err);
    pool_request_free(&request);
    if (result < 0 || spec->map.size == 0)
        return result;
    if (move_to_grant(placement, shape, err) < 0)
        return -1;
    if (shape != SHAPE_PACKED)
        return 0;
    rankmap_free(&spec->map);
    return placement_place(placement, spec, err);
}
