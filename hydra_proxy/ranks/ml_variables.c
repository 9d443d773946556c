#include "hydra_proxy/ranks/ml_variables.h"

#include "base/interfaces.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A script that exports a variable which it has failed to compute leaves it empty. */
static const char *set_unless_given(struct environment *env, const char *name, const char *value)
{
    const char *given = environment_get(env, name);
    if (!given || !*given)
        environment_set(env, name, value);
    return environment_get(env, name);
}

/* The ranks would wait for half an hour for a server on their own node. */
static int check_host(const struct ml_server *server, const struct environment *env,
                      const char *name, struct error *err)
{
    const char *value = environment_get(env, name);
    bool is_loopback = text_equal(value, "localhost") || text_after(value, "localhost:") ||
                       text_after(value, "127.") || text_equal(value, "::1") ||
                       text_after(value, "[::1]");
    if (!is_loopback || !server->is_elsewhere)
        return 0;
    error_set(err, "--ml-env: %s is %s, but rank 0 is on another node", name, value);
    return error_advise(err, "unset it, and the job gets that node's address");
}

static int set_servers(const struct ml_server *server, struct environment *env, struct error *err)
{
    const char *host = set_unless_given(env, "MASTER_ADDR", server->host.text);
    char *port = text_format("%u", server->ports[ML_TORCH]);
    set_unless_given(env, "MASTER_PORT", port);
    free(port);

    char *address =
        text_format(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, server->ports[ML_JAX]);
    set_unless_given(env, "JAX_COORDINATOR_ADDRESS", address);
    /* By this variable JAX decides to read Open MPI's others, and it looks before it tries Slurm's.
     */
    char *uri = text_format("0.0;%s://%s", strchr(host, ':') ? "tcp6" : "tcp", address);
    environment_set(env, "OMPI_MCA_orte_hnp_uri", uri);
    free(uri);
    free(address);
    if (check_host(server, env, "MASTER_ADDR", err) < 0)
        return -1;
    return check_host(server, env, "JAX_COORDINATOR_ADDRESS", err);
}

/* torchrun calls the ranks of a node a group. They are numbered in the order of their first ranks.
 */
static void set_group(const struct rankmap *map, uint32_t node, struct environment *env)
{
    struct idset seen = {0};
    uint32_t count = 0;
    for (const struct rank_block *block = map->blocks; block < map->blocks + map->block_count;
         block++) {
        for (uint32_t id = block->first_node; id < block->first_node + block->node_count; id++) {
            if (idset_has(&seen, id))
                continue;
            if (id == node)
                environment_set_number(env, "GROUP_RANK", count);
            idset_add(&seen, id);
            count++;
        }
    }
    environment_set_number(env, "GROUP_WORLD_SIZE", count);
    idset_free(&seen);
}

static void set_defaults(const struct rank_variables *variables, struct environment *env)
{
    if (variables->local_size > 1)
        environment_set_default(env, "OMP_NUM_THREADS", "1");
    environment_set_default(env, "PYTHONUNBUFFERED", "1"); /* torchrun runs python -u */
    environment_set_default(env, "TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
    const char *interface = variables->spec->ml.interface;
    if (interface && interfaces_name_one(interface)) {
        environment_set_default(env, "GLOO_SOCKET_IFNAME", interface);
        environment_set_default(env, "NCCL_SOCKET_IFNAME", interface);
    }
}

int ml_variables_set_shared(const struct rank_variables *variables, uint32_t node,
                            const struct ml_server *server, struct environment *env,
                            struct error *err)
{
    const struct job_spec *spec = variables->spec;
    environment_set_number(env, "WORLD_SIZE", spec->map.size);
    environment_set_number(env, "ROLE_WORLD_SIZE", spec->map.size);
    environment_set_number(env, "LOCAL_WORLD_SIZE", variables->local_size);
    set_group(&spec->map, node, env);
    environment_set(env, "ROLE_NAME", "default");
    environment_set(env, "TORCHELASTIC_RUN_ID", spec->name);
    environment_set(env, "TORCHELASTIC_RESTART_COUNT", "0");
    environment_set(env, "TORCHELASTIC_MAX_RESTARTS", "0");
    environment_set(env, "TORCHELASTIC_USE_AGENT_STORE", "False"); /* so rank 0 has the server */
    set_defaults(variables, env);
    return set_servers(server, env, err);
}

void ml_variables_set_own(uint32_t rank, uint32_t local_rank, struct environment *env)
{
    environment_set_number(env, "RANK", rank);
    environment_set_number(env, "ROLE_RANK", rank);
    environment_set_number(env, "LOCAL_RANK", local_rank);
}
