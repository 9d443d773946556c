#include "mpiexec/pool/pool_hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/placement/choose_hosts.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static struct job_spec *make_query(const struct job_config *config)
{
    struct job_spec *spec = job_spec_create();
    struct app *app = job_spec_add_app(spec);
    strings_add(&app->argv, "pool");
    app->wdir = text_copy("/");
    app->inherit_env = true;
    app->hosts = config->segments[0].hosts ? text_copy(config->segments[0].hosts) : NULL;
    for (char **entry = environ; *entry; entry++)
        strings_add(&spec->env, *entry);
    return spec;
}

/* A host that is named again has the sum of its counts, and a mention without one counts as 1. */
static int add_host(struct pool_hosts *hosts, const struct host *host, struct error *err)
{
    struct nodes *nodes = &hosts->placement.nodes;
    if (host->binding) {
        error_set(err, "binding= of %s has no effect in a pool", host->name);
        return error_advise(err, "give -bind-to to the jobs");
    }
    size_t known = nodes->all.count;
    uint32_t node;
    if (nodes_find_or_add(nodes, host, &node, err) < 0)
        return -1;
    uint64_t slots = host->bare == NOT_BARE ? host->slots : 0;
    if (node < known)
        slots = MAX(1, hosts->slots[node]) + MAX(1, slots);
    if (slots > NODE_RANKS_MAX)
        return error_set(err, "%s has more than %d slots, which is the limit", host->name,
                         NODE_RANKS_MAX);
    hosts->slots[node] = (uint32_t)slots;
    return 0;
}

int pool_hosts_choose(struct pool_hosts *hosts, const struct job_config *config, struct error *err)
{
    struct placement *placement = &hosts->placement;
    placement->arrangement = (struct arrangement){
        .skip_local = config->skip_local,
        .merges_repeats = true,
        .fills = {[BARE_IN_LIST] = true, [BARE_IN_FILE] = true, [BARE_BY_DEFAULT] = true},
        .order = config->host_order,
        .host_count = config->host_count,
    };
    hosts->query = make_query(config);
    if (choose_hosts(config, hosts->query, placement, err) < 0)
        return -1;
    if (hosts->query->apps[0].hosts)
        return error_set(err, "a pool takes its hosts from -hosts or from a file, not from both");
    const struct hostlist *list = &placement->slots.hosts;
    hosts->slots = memory_zeroed(list->count, sizeof *hosts->slots);
    for (size_t i = 0; i < list->count; i++) {
        if (add_host(hosts, &list->hosts[i], err) < 0)
            return -1;
    }
    for (size_t node = 0; config->has_ppn_option && node < placement->nodes.all.count; node++)
        hosts->slots[node] = config->ranks_per_node;
    return 0;
}

void pool_hosts_free(struct pool_hosts *hosts)
{
    placement_free(&hosts->placement);
    job_spec_destroy(hosts->query);
    free(hosts->slots);
}
