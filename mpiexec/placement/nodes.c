#include "mpiexec/placement/nodes.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/host_name.h"

#include <stdlib.h>

static const char *name_in_allocation(const struct nodes *nodes, const char *name)
{
    size_t index;
    if (!nodes->allocation || !allocation_find(nodes->allocation, name, &index))
        return NULL;
    return nodes->allocation->hosts.hosts[index].name;
}

bool nodes_names_this_machine(struct nodes *nodes, const char *name)
{
    if (nodes->names_are_nodes)
        return false;
    if (locality_is_here(&nodes->locality, name))
        return true;
    /* A scheduler's own nodes are what it says they are, even if they share a machine. */
    if (name_in_allocation(nodes, name))
        return false;
    const char *address = etc_hosts_address(&nodes->etc_hosts, name);
    return address && !host_name_same_series(name, locality_own_name(&nodes->locality)) &&
           locality_is_here(&nodes->locality, address);
}

static const char *first_alias(struct nodes *nodes, const char *name)
{
    return aliases_first_name(&nodes->aliases, etc_hosts_first_name(&nodes->etc_hosts, name));
}

/* The one name that stands for all those of a host. The scheduler's comes first. */
static const char *first_name(struct nodes *nodes, const char *name)
{
    const char *allocated = name_in_allocation(nodes, name);
    if (allocated)
        return allocated;
    if (nodes->allocation && nodes->aliases.count == 0) {
        for (size_t i = 0; i < nodes->allocation->hosts.count; i++)
            first_alias(nodes, nodes->allocation->hosts.hosts[i].name);
    }
    return first_alias(nodes, name);
}

static const uint32_t *find_login(const struct nodes *nodes, const struct host *host)
{
    struct buffer key = {0};
    hostlist_write_login(host, &key);
    const uint32_t *id = table_get(&nodes->by_name, buffer_bytes(&key));
    buffer_free(&key);
    return id;
}

static void remember_login(struct nodes *nodes, const struct host *host, uint32_t id)
{
    struct buffer key = {0};
    hostlist_write_login(host, &key);
    uint32_t *value = memory_zeroed(1, sizeof *value);
    *value = id;
    free(table_put(&nodes->by_name, buffer_bytes(&key), value));
    buffer_free(&key);
}

static int add(struct nodes *nodes, const struct host *host, uint32_t *id, struct error *err)
{
    if (nodes->all.count == NODES_MAX)
        return error_set(err, "more than %d nodes, which is the limit", NODES_MAX);
    *id = (uint32_t)nodes->all.count;
    tree_add(&nodes->all, *id, host->name, host->user);
    strings_add(&nodes->bindings, host->binding ? host->binding : "");
    return 0;
}

static int find_or_add_local(struct nodes *nodes, const struct host *host, uint32_t *id,
                             struct error *err)
{
    if (!nodes->has_local && add(nodes, host, &nodes->local, err) < 0)
        return -1;
    nodes->has_local = true;
    *id = nodes->local;
    return 0;
}

static int find_or_add_new_name(struct nodes *nodes, const struct host *host, uint32_t *id,
                                struct error *err)
{
    if (nodes->names_are_nodes)
        return add(nodes, host, id, err);
    if (!host->user && nodes_names_this_machine(nodes, host->name))
        return find_or_add_local(nodes, host, id, err);

    struct host first = *host;
    first.name = (char *)first_name(nodes, host->name);
    const uint32_t *known = find_login(nodes, &first);
    if (known) {
        *id = *known;
        return 0;
    }
    /* The node keeps the user's spelling, unless its scheduler would not know that. */
    bool is_foreign = nodes->allocation && !name_in_allocation(nodes, host->name);
    if (add(nodes, is_foreign ? &first : host, id, err) < 0)
        return -1;
    remember_login(nodes, &first, *id);
    return 0;
}

int nodes_find_or_add(struct nodes *nodes, const struct host *host, uint32_t *id, struct error *err)
{
    const uint32_t *known = find_login(nodes, host);
    if (known) {
        *id = *known;
        return 0;
    }
    if (find_or_add_new_name(nodes, host, id, err) < 0)
        return -1;
    remember_login(nodes, host, *id);
    return 0;
}

bool nodes_is_local(const struct nodes *nodes, uint32_t id)
{
    return nodes->has_local && id == nodes->local;
}

const char *nodes_name(const struct nodes *nodes, uint32_t id)
{
    return id < nodes->all.count ? nodes->all.nodes[id].name : "an unknown host";
}

void nodes_clear(struct nodes *nodes)
{
    tree_free(&nodes->all);
    strings_free(&nodes->bindings);
    table_free(&nodes->by_name, free);
    nodes->has_local = false;
}

void nodes_free(struct nodes *nodes)
{
    nodes_clear(nodes);
    etc_hosts_free(&nodes->etc_hosts);
    aliases_free(&nodes->aliases);
    locality_free(&nodes->locality);
}
