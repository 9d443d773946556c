#include "hydra_proxy/machine.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/environment.h"
#include "hydra_proxy/module.h"
#include "process/limits.h"

#include <stdlib.h>
#include <unistd.h>

struct machine {
    struct node *node;
    const struct topology_module *module;
    struct topology *topology;
    bool xml_tried;
    char *xml_path;
    struct node_bindings bindings;
};

struct machine *machine_create(struct node *node)
{
    struct machine *machine = memory_zeroed(1, sizeof *machine);
    machine->node = node;
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    if (machine->topology) {
        machine->module->free_bindings(&machine->bindings);
        machine->module->destroy(machine->topology);
    }
    free(machine->xml_path);
    free(machine);
}

static int load(struct machine *machine, const struct job_spec *spec, struct error *err)
{
    static const struct module_request request = {.name = "topology", .prefix = "HWLOC_"};
    if (!machine->module)
        machine->module = module_load(machine->node, spec, &request, err);
    if (machine->module && !machine->topology)
        machine->topology = machine->module->load(err);
    return machine->topology ? 0 : -1;
}

void *machine_hwloc(struct machine *machine, struct error *err)
{
    if (load(machine, roster_job(&machine->node->roster, 0), err) < 0)
        return NULL;
    return machine->module->hwloc(machine->topology);
}

const char *machine_xml_path(struct machine *machine)
{
    if (machine->xml_tried)
        return machine->xml_path;
    machine->xml_tried = true;
    struct scratch *scratch = &machine->node->scratch;
    char *path = text_format("%s/topology.xml", scratch->path);
    struct error err;
    if (machine_hwloc(machine, &err) && scratch_make(scratch, &err) == 0 &&
        machine->module->write_xml(machine->topology, path, &err) == 0)
        return machine->xml_path = path;
    free(path);
    error_prefix(&err, "ranks must probe the hardware themselves");
    node_say(machine->node, err.text);
    return NULL;
}

static struct policy *policy_here(const struct node *node, const struct binding_spec *binding,
                                  struct error *err)
{
    struct strings settings = {0};
    strings_add_all(&settings, &binding->settings);
    if (node->id < binding->of_nodes.count && *binding->of_nodes.items[node->id]) {
        strings_add(&settings, "bind-to");
        strings_add(&settings, binding->of_nodes.items[node->id]);
    }
    struct policy *policy = policy_parse(&settings, err);
    strings_free(&settings);
    return policy;
}

void machine_report_slots(struct machine *machine, const struct job_spec *spec)
{
    struct error err;
    struct policy *policy = policy_here(machine->node, &spec->binding, &err);
    int count = -1;
    const char *cpus = spec->binding.cpu_set;
    if (policy && (!cpus || limits_keep_to_cpus(cpus, &err) == 0) && load(machine, spec, &err) == 0)
        count = machine->module->count_slots(machine->topology, policy, &err);
    policy_destroy(policy);
    struct message message = {.type = MESSAGE_SLOTS};
    message.node.id = machine->node->id;
    message.node.slots = count < 0 ? 0 : (uint32_t)count;
    message.node.text = count < 0 ? err.text : "";
    channel_send(&machine->node->parent, &message);
}

static void report(const struct machine *machine, const struct job_spec *spec,
                   const struct binding_request *request)
{
    struct node *node = machine->node;
    if (machine->bindings.warning)
        channel_send(&node->parent, &(struct message){.type = MESSAGE_BINDING_WARNING,
                                                      .node = {.id = node->id,
                                                               .text = machine->bindings.warning}});
    if (!spec->binding.report)
        return;
    struct buffer drawing = {0};
    machine->module->draw(machine->topology, node->name, request, &machine->bindings, &drawing);
    channel_send(&node->parent,
                 &(struct message){.type = MESSAGE_DRAWING,
                                   .node = {.id = node->id, .text = buffer_text(&drawing)}});
    buffer_free(&drawing);
}

static int compute(struct machine *machine, const struct job_spec *spec,
                   struct binding_request request, struct error *err)
{
    if (load(machine, spec, err) < 0)
        return -1;
    const struct strings *all_slots = &spec->binding.of_ranks;
    const char **slots = memory_zeroed(request.count, sizeof *slots);
    for (uint32_t i = 0; i < request.count && all_slots->count > 0; i++)
        slots[i] = all_slots->items[request.ranks[i]];
    request.slots = all_slots->count > 0 ? slots : NULL;

    struct environment env = {0};
    const struct app *app = &spec->apps[job_spec_appnum(spec, request.ranks[0])];
    environment_compose(&env, spec, app, environ, machine->node->other_user);
    request.envp = env.entries.items;

    int result = machine->module->bind(machine->topology, &request, &machine->bindings, err);
    if (result == 0)
        report(machine, spec, &request);
    environment_free(&env);
    free(slots);
    return result;
}

int machine_bind(struct machine *machine, const struct job_spec *spec, const uint32_t *ranks,
                 uint32_t count, struct error *err)
{
    if (!spec->binding.needs_topology)
        return 0;
    struct policy *policy = policy_here(machine->node, &spec->binding, err);
    if (!policy)
        return -1;
    struct binding_request request = {.policy = policy, .count = count, .ranks = ranks};
    int result = compute(machine, spec, request, err);
    policy_destroy(policy);
    return result;
}

const struct binding *machine_binding(const struct machine *machine, uint32_t job,
                                      uint32_t local_rank)
{
    static const struct binding unbound;
    bool is_bound = job == 0 && local_rank < machine->bindings.count;
    return is_bound ? &machine->bindings.ranks[local_rank] : &unbound;
}
