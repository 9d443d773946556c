#include "mpiexec/nodes.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

bool nodes_names_this_machine(struct nodes *nodes, const char *name)
{
    return !nodes->pretend && locality_is_here(&nodes->locality, name);
}

static int add(struct nodes *nodes, const struct host *host, uint32_t *id, struct error *err)
{
    bool is_here = !host->user && nodes_names_this_machine(nodes, host->name);
    if (is_here && nodes->has_local) {
        *id = nodes->local;
        return 0;
    }
    if (nodes->all.count == NODES_MAX)
        return error_set(err, "more than %d nodes, which is the limit", NODES_MAX);
    *id = (uint32_t)nodes->all.count;
    tree_add(&nodes->all, *id, host->name, host->user);
    strings_add(&nodes->bindings, host->binding ? host->binding : "");
    if (is_here) {
        nodes->has_local = true;
        nodes->local = *id;
    }
    return 0;
}

int nodes_find_or_add(struct nodes *nodes, const struct host *host, uint32_t *id, struct error *err)
{
    struct buffer key = {0};
    hostlist_write_login(host, &key);

    int result = 0;
    uint32_t *known = table_get(&nodes->by_name, buffer_bytes(&key));
    if (known) {
        *id = *known;
    } else if ((result = add(nodes, host, id, err)) == 0) {
        known = memory_zeroed(1, sizeof *known);
        *known = *id;
        table_put(&nodes->by_name, buffer_bytes(&key), known);
    }
    buffer_free(&key);
    return result;
}

bool nodes_is_local(const struct nodes *nodes, uint32_t id)
{
    return nodes->has_local && id == nodes->local;
}

const char *nodes_name(const struct nodes *nodes, uint32_t id)
{
    return id < nodes->all.count ? nodes->all.nodes[id].name : "an unknown host";
}

void nodes_free(struct nodes *nodes)
{
    tree_free(&nodes->all);
    strings_free(&nodes->bindings);
    table_free(&nodes->by_name, free);
    locality_free(&nodes->locality);
}
