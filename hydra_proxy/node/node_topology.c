#include "hydra_proxy/node/node_topology.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "hydra_proxy/node/environment.h"
#include "hydra_proxy/node/module.h"
#include "process/limits.h"

#include <stdlib.h>
#include <unistd.h>

/* The bindings of one job's ranks on this node, until the last has ended. */
struct bound_job {
    const struct topology_module *module;
    uint32_t running;
    struct node_bindings bindings;
};

struct node_topology {
    struct node *node;
    const struct topology_module *module;
    struct topology *topology;
    bool xml_tried;
    char *xml_path;
    struct table jobs; /* by id */
};

struct node_topology *node_topology_create(struct node *node)
{
    struct node_topology *node_topology = memory_zeroed(1, sizeof *node_topology);
    node_topology->node = node;
    return node_topology;
}

static void free_job(void *item)
{
    struct bound_job *job = item;
    job->module->free_bindings(&job->bindings);
    free(job);
}

void node_topology_destroy(struct node_topology *node_topology)
{
    if (!node_topology)
        return;
    table_free(&node_topology->jobs, free_job);
    if (node_topology->topology)
        node_topology->module->destroy(node_topology->topology);
    free(node_topology->xml_path);
    free(node_topology);
}

static int load(struct node_topology *node_topology, const struct job_spec *spec, struct error *err)
{
    static const struct module_request request = {.name = "topology", .prefix = "HWLOC_"};
    if (!node_topology->module)
        node_topology->module = module_load(node_topology->node, spec, &request, err);
    if (!node_topology->module)
        return -1;
    if (node_topology->topology)
        return 0;
    node_topology->topology = node_topology->module->load(err);
    if (!node_topology->topology)
        return -1;
    const struct node *node = node_topology->node;
    const struct job_spec *first =
        node->job_table.count ? job_table_job(&node->job_table, 0) : spec;
    if (node->id < first->pool.cpus.count)
        node_topology->module->keep_cpus(node_topology->topology, first->pool.cpus.items[node->id]);
    return 0;
}

void *node_topology_hwloc(struct node_topology *node_topology, struct error *err)
{
    if (load(node_topology, job_table_job(&node_topology->node->job_table, 0), err) < 0)
        return NULL;
    return node_topology->module->hwloc(node_topology->topology);
}

const char *node_topology_xml_path(struct node_topology *node_topology)
{
    if (node_topology->xml_tried)
        return node_topology->xml_path;
    node_topology->xml_tried = true;
    struct scratch *scratch = &node_topology->node->scratch;
    char *path = text_format("%s/topology.xml", scratch->path);
    struct error err;
    if (node_topology_hwloc(node_topology, &err) && scratch_make(scratch, &err) == 0 &&
        node_topology->module->write_xml(node_topology->topology, path, &err) == 0)
        return node_topology->xml_path = path;
    free(path);
    error_prefix(&err, "ranks must probe the hardware themselves");
    node_send_notice(node_topology->node, err.text);
    return NULL;
}

static struct policy *policy_here(const struct node *node, const struct job_spec *spec,
                                  const struct app *app, struct error *err)
{
    const struct binding_spec *binding = &spec->binding;
    struct strings settings = {0};
    strings_add_all(&settings, &app->binding);
    if (node->id < binding->of_nodes.count && *binding->of_nodes.items[node->id]) {
        strings_add_pair(&settings, "bind-to", binding->of_nodes.items[node->id]);
    }
    struct policy *policy = policy_parse(&settings, err);
    strings_free(&settings);
    return policy;
}

void node_topology_report_slots(struct node_topology *node_topology, const struct job_spec *spec)
{
    struct error err;
    struct policy *policy = policy_here(node_topology->node, spec, &spec->apps[0], &err);
    int count = -1;
    if (policy && load(node_topology, spec, &err) == 0)
        count = node_topology->module->count_slots(node_topology->topology, policy, &err);
    policy_destroy(policy);
    struct node *node = node_topology->node;
    if (count >= 0)
        node_pass_milestone(node, MILESTONE_SLOTS_COUNTED, (uint32_t)count);
    else
        node_send_text(node, MESSAGE_SLOT_QUERY_FAILED, node->id, err.text);
}

void node_topology_report_inventory(struct node_topology *node_topology,
                                    const struct job_spec *spec)
{
    struct node *node = node_topology->node;
    struct error err;
    if (load(node_topology, spec, &err) < 0) {
        node_send_text(node, MESSAGE_SLOT_QUERY_FAILED, node->id, err.text);
        return;
    }
    struct environment env = {0};
    environment_compose(&env, spec, &spec->apps[0], environ, node->other_user);
    struct inventory inventory;
    node_topology->module->take_inventory(node_topology->topology, env.entries.items, &inventory);
    struct buffer packed = {0};
    inventory_pack(&packed, &inventory);
    channel_send(&node->parent,
                 &(struct message){.type = MESSAGE_INVENTORY, .pool = buffer_bytes(&packed)});
    buffer_free(&packed);
    inventory_free(&inventory);
    environment_free(&env);
}

int node_topology_select_gpus(struct node_topology *node_topology, const struct job_spec *spec,
                              const char *names, struct strings *selection, struct error *err)
{
    if (load(node_topology, spec, err) < 0)
        return -1;
    struct environment env = {0};
    environment_compose(&env, spec, &spec->apps[0], environ, node_topology->node->other_user);
    node_topology->module->select_gpus(node_topology->topology, names, env.entries.items,
                                       selection);
    environment_free(&env);
    return 0;
}

static void report(const struct node_topology *node_topology, const struct job_spec *spec,
                   const struct binding_request *request, const struct node_bindings *bindings)
{
    struct node *node = node_topology->node;
    for (enum warning_kind kind = 0; kind < WARNING_KIND_COUNT; kind++) {
        if (bindings->warnings[kind].len > 0)
            node_send_warning(node, kind, buffer_text(&bindings->warnings[kind]));
    }
    if (!spec->binding.report)
        return;
    struct buffer map = {0};
    node_topology->module->draw(node_topology->topology, node->name, request, bindings, &map);
    node_send_text(node, MESSAGE_BINDING_MAP, node->id, buffer_text(&map));
    buffer_free(&map);
}

static const struct app *app_of(const struct job_spec *spec, uint32_t rank)
{
    return &spec->apps[job_spec_appnum(spec, rank)];
}

static int compute(struct node_topology *node_topology, const struct job_spec *spec,
                   struct binding_request request, struct error *err)
{
    if (load(node_topology, spec, err) < 0)
        return -1;
    const struct strings *all_slots = &spec->binding.of_ranks;
    const char **slots = memory_zeroed(request.count, sizeof *slots);
    for (uint32_t i = 0; i < request.count && all_slots->count > 0; i++)
        slots[i] = all_slots->items[request.ranks[i]];
    request.slots = all_slots->count > 0 ? slots : NULL;

    struct environment env = {0};
    environment_compose(&env, spec, app_of(spec, request.ranks[0]), environ,
                        node_topology->node->other_user);
    request.envp = env.entries.items;

    struct bound_job *job = memory_zeroed(1, sizeof *job);
    *job = (struct bound_job){.module = node_topology->module, .running = request.count};
    int result =
        node_topology->module->bind(node_topology->topology, &request, &job->bindings, err);
    if (result == 0) {
        report(node_topology, spec, &request, &job->bindings);
        table_put(&node_topology->jobs, KEY_OF(spec->id), job);
    } else {
        free(job);
    }
    environment_free(&env);
    free(slots);
    return result;
}

/* Ranks that follow each other share one policy if their settings are equal. */
static int parse_policies(const struct node *node, const struct job_spec *spec,
                          const struct binding_request *request, struct policy **policies,
                          struct error *err)
{
    const struct app *previous = NULL;
    for (uint32_t i = 0; i < request->count; i++) {
        const struct app *app = app_of(spec, request->ranks[i]);
        bool is_same = previous && strings_equal(&previous->binding, &app->binding);
        policies[i] = is_same ? policies[i - 1] : policy_here(node, spec, app, err);
        if (!policies[i])
            return -1;
        previous = app;
    }
    return 0;
}

/* Whether ENV may have hwloc load another machine, whose CPUs are not ours. */
static bool names_topology(const struct strings *env)
{
    for (size_t i = 0; i < env->count; i++) {
        if (text_after(env->items[i], "HWLOC_"))
            return true;
    }
    return false;
}

/* The default policy often binds nothing, and loading hwloc would then only slow the start. */
static bool is_plainly_unbound(const struct job_spec *spec, const struct binding_request *request)
{
    bool has_one_policy = request->policies[request->count - 1] == request->policy;
    if (!has_one_policy || spec->binding.report || spec->binding.of_ranks.count > 0)
        return false;
    size_t cpus = names_topology(&spec->env) || names_topology(&spec->apps[0].env)
                      ? SIZE_MAX
                      : limits_count_cpus();
    return policy_leaves_unbound(request->policy, request->count, cpus);
}

int node_topology_bind(struct node_topology *node_topology, const struct job_spec *spec,
                       const uint32_t *ranks, uint32_t count, struct error *err)
{
    if (!spec->binding.needs_topology || spec->client_port)
        return 0;
    struct policy **policies = memory_zeroed(count, sizeof(struct policy *));
    struct binding_request request = {
        .policies = (const struct policy *const *)policies,
        .is_alone = spec->dry_run,
        .names_rivals =
            spec->id == 0 && spec->pool.cpus.count == 0 && !node_topology->node->is_only_a_name,
        .count = count,
        .ranks = ranks,
    };
    int result = parse_policies(node_topology->node, spec, &request, policies, err);
    request.policy = policies[0];
    if (result == 0 && !is_plainly_unbound(spec, &request))
        result = compute(node_topology, spec, request, err);
    for (uint32_t i = 0; i < count; i++) {
        if (i + 1 == count || policies[i] != policies[i + 1])
            policy_destroy(policies[i]);
    }
    free(policies);
    return result;
}

void node_topology_rank_ended(struct node_topology *node_topology, uint32_t id)
{
    struct bound_job *job = table_get(&node_topology->jobs, KEY_OF(id));
    if (job && --job->running == 0)
        node_topology_remove_job(node_topology, id);
}

void node_topology_remove_job(struct node_topology *node_topology, uint32_t id)
{
    struct bound_job *job = table_remove(&node_topology->jobs, KEY_OF(id));
    if (job)
        free_job(job);
}

const struct binding *node_topology_binding(const struct node_topology *node_topology, uint32_t id,
                                            uint32_t local_rank)
{
    static const struct binding unbound;
    const struct bound_job *job = table_get(&node_topology->jobs, KEY_OF(id));
    return job && local_rank < job->bindings.count ? &job->bindings.ranks[local_rank] : &unbound;
}
