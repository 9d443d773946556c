#include "hydra_proxy/hardware.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/environment.h"
#include "hydra_proxy/module.h"

#include <stdlib.h>
#include <unistd.h>

struct hardware {
    struct node *node;
    const struct topology_module *module;
    struct topology *topology;
    bool xml_tried;
    char *xml_path;
    struct node_bindings bindings;
};

struct hardware *hardware_create(struct node *node)
{
    struct hardware *hardware = memory_zeroed(1, sizeof *hardware);
    hardware->node = node;
    return hardware;
}

void hardware_destroy(struct hardware *hardware)
{
    if (!hardware)
        return;
    if (hardware->topology) {
        hardware->module->free_bindings(&hardware->bindings);
        hardware->module->destroy(hardware->topology);
    }
    free(hardware->xml_path);
    free(hardware);
}

static int load(struct hardware *hardware, const struct job_spec *spec, struct error *err)
{
    static const struct module_request request = {.name = "topology", .prefix = "HWLOC_"};
    if (!hardware->module)
        hardware->module = module_load(hardware->node, spec, &request, err);
    if (hardware->module && !hardware->topology)
        hardware->topology = hardware->module->load(err);
    return hardware->topology ? 0 : -1;
}

void *hardware_hwloc(struct hardware *hardware, struct error *err)
{
    if (load(hardware, roster_job(&hardware->node->roster, 0), err) < 0)
        return NULL;
    return hardware->module->hwloc(hardware->topology);
}

const char *hardware_xml_path(struct hardware *hardware)
{
    if (hardware->xml_tried)
        return hardware->xml_path;
    hardware->xml_tried = true;
    struct scratch *scratch = &hardware->node->scratch;
    char *path = text_format("%s/topology.xml", scratch->path);
    struct error err;
    if (hardware_hwloc(hardware, &err) && scratch_make(scratch, &err) == 0 &&
        hardware->module->write_xml(hardware->topology, path, &err) == 0)
        return hardware->xml_path = path;
    free(path);
    error_prefix(&err, "ranks must probe the hardware themselves");
    node_say(hardware->node, err.text);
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

void hardware_report_slots(struct hardware *hardware, const struct job_spec *spec)
{
    struct error err;
    struct policy *policy = policy_here(hardware->node, &spec->binding, &err);
    int count = -1;
    if (policy && load(hardware, spec, &err) == 0)
        count = hardware->module->count_slots(hardware->topology, policy, &err);
    policy_destroy(policy);
    struct message message = {.type = MESSAGE_SLOTS};
    message.node.id = hardware->node->id;
    message.node.slots = count < 0 ? 0 : (uint32_t)count;
    message.node.text = count < 0 ? err.text : "";
    channel_send(&hardware->node->parent, &message);
}

static void report(const struct hardware *hardware, const struct job_spec *spec,
                   const struct binding_request *request)
{
    struct node *node = hardware->node;
    if (hardware->bindings.warning)
        channel_send(
            &node->parent,
            &(struct message){.type = MESSAGE_BINDING_WARNING,
                              .node = {.id = node->id, .text = hardware->bindings.warning}});
    if (!spec->binding.report)
        return;
    struct buffer drawing = {0};
    hardware->module->draw(hardware->topology, node->name, request, &hardware->bindings, &drawing);
    channel_send(&node->parent,
                 &(struct message){.type = MESSAGE_DRAWING,
                                   .node = {.id = node->id, .text = buffer_text(&drawing)}});
    buffer_free(&drawing);
}

static int compute(struct hardware *hardware, const struct job_spec *spec,
                   struct binding_request request, struct error *err)
{
    if (load(hardware, spec, err) < 0)
        return -1;
    const struct strings *all_slots = &spec->binding.of_ranks;
    const char **slots = memory_zeroed(request.count, sizeof *slots);
    for (uint32_t i = 0; i < request.count && all_slots->count > 0; i++)
        slots[i] = all_slots->items[request.ranks[i]];
    request.slots = all_slots->count > 0 ? slots : NULL;

    struct environment env = {0};
    const struct app *app = &spec->apps[job_spec_appnum(spec, request.ranks[0])];
    environment_compose(&env, spec, app, environ, hardware->node->other_user);
    request.envp = env.entries.items;

    int result = hardware->module->bind(hardware->topology, &request, &hardware->bindings, err);
    if (result == 0)
        report(hardware, spec, &request);
    environment_free(&env);
    free(slots);
    return result;
}

int hardware_bind(struct hardware *hardware, const struct job_spec *spec, const uint32_t *ranks,
                  uint32_t count, struct error *err)
{
    if (!spec->binding.needs_topology)
        return 0;
    struct policy *policy = policy_here(hardware->node, &spec->binding, err);
    if (!policy)
        return -1;
    struct binding_request request = {.policy = policy, .count = count, .ranks = ranks};
    int result = compute(hardware, spec, request, err);
    policy_destroy(policy);
    return result;
}

const struct binding *hardware_binding(const struct hardware *hardware, uint32_t job,
                                       uint32_t local_rank)
{
    static const struct binding unbound;
    bool is_bound = job == 0 && local_rank < hardware->bindings.count;
    return is_bound ? &hardware->bindings.ranks[local_rank] : &unbound;
}
