#include "hydra_proxy/node/pool_grant.h"

#include "base/text.h"
#include "bootstrap/allocation/allocation.h"
#include "process/limits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* Our environment may be a copy of the pool's, which a script has changed since. The old value
 * would be taken for one that this node has set. */
static void update_variable(const char *old_entry, char *const *job_env)
{
    char *name = text_from_bytes((struct bytes){old_entry, strcspn(old_entry, "=")});
    const char *old_value = text_value_of(old_entry, name);
    const char *own = getenv(name);
    if (own && old_value && text_equal(own, old_value)) {
        const char *value = job_env ? allocation_variable(job_env, name) : NULL;
        if (value)
            setenv(name, value, 1);
        else
            unsetenv(name);
    }
    free(name);
}

void pool_grant_enter(const struct node *node, const struct job_spec *spec)
{
    const struct pool_spec *pool = &spec->pool;
    if (pool->lease_fd)
        fcntl((int)pool->lease_fd, F_SETFD, FD_CLOEXEC);
    for (size_t i = 0; i < pool->changed_env.count; i++)
        update_variable(pool->changed_env.items[i], spec->env.items);
    if (node->id < pool->cpus.count && !pool->is_pretended)
        limits_set_cpus(pool->cpus.items[node->id]);
}

/* They go first, so that a variable which the command line sets by name still holds. */
int pool_grant_select_gpus(const struct node *node, struct node_topology *node_topology,
                           struct job_spec *spec, struct error *err)
{
    const struct strings *gpus = &job_table_job(&node->job_table, 0)->pool.gpus;
    if (node->id >= gpus->count || text_equal(gpus->items[node->id], POOL_SPEC_NO_GPU_THERE))
        return 0;
    struct strings env = {0};
    int result = node_topology_select_gpus(node_topology, spec, gpus->items[node->id], &env, err);
    for (size_t i = 0; i < spec->app_count; i++) {
        strings_prepend_all(&spec->apps[i].env, &env);
        /* The frameworks pick a GPU by the local rank, so each rank must see all of the job's. */
        if (spec->ml.enabled)
            strings_add_pair(&spec->apps[i].binding, "gpus-per-proc", "0");
    }
    strings_free(&env);
    return result;
}
