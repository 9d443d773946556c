/* The input is lines such as "bind-to core". Besides the settings of a policy there are "slot",
 * "env" and "mask", which is the inherited CPU mask. Each line adds a rank. The node has unequal
 * cores, an L3 cache on one socket alone, and three GPUs. */
#include "base/memory.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "topology/cpus/domains.h"
#include "topology/policy/rules.h"
#include "topology/topology.h"

#include <stdlib.h>

#ifndef SOURCE_ROOT
#define SOURCE_ROOT "."
#endif

enum {
    RANKS_MAX = 24,
};

struct input {
    struct strings settings;
    struct strings slots;
    struct strings env;
    uint32_t mask;
    uint32_t ranks;
};

static struct topology *load_once(void)
{
    static struct topology *topology;
    if (!topology) {
        struct error err;
        setenv("HWLOC_XMLFILE", SOURCE_ROOT "/tests/unit/topology/uneven.xml", 1);
        topology = topology_module.load(&err);
        REQUIRE(topology);
    }
    return topology;
}

static void read_line(struct input *input, struct bytes line)
{
    struct bytes name = bytes_split(&line, ' ');
    if (bytes_equal(name, bytes_of("slot"))) {
        strings_adopt(&input->slots, text_from_bytes(line));
    } else if (bytes_equal(name, bytes_of("env"))) {
        strings_adopt(&input->env, text_from_bytes(line));
    } else if (bytes_equal(name, bytes_of("mask"))) {
        bytes_to_number(line, UINT32_MAX, &input->mask);
    } else if (name.len > 0) {
        strings_adopt(&input->settings, text_from_bytes(name));
        strings_adopt(&input->settings, text_from_bytes(line));
    }
}

static void require_inside_mask(const struct topology *topology, const char *cpu_list)
{
    hwloc_bitmap_t cpus = bitmap_create();
    hwloc_bitmap_list_sscanf(cpus, cpu_list);
    REQUIRE(!hwloc_bitmap_iszero(cpus) && hwloc_bitmap_isincluded(cpus, topology->allowed));
    hwloc_bitmap_free(cpus);
}

static void bind_ranks(const struct input *input, const struct policy *policy)
{
    struct topology *topology = load_once();
    hwloc_bitmap_from_ulong(topology->allowed, input->mask);
    hwloc_bitmap_and(topology->allowed, topology->allowed,
                     hwloc_topology_get_topology_cpuset(topology->hwloc));
    struct error err = {""};
    if (policy_node_mapping(policy).per_object)
        REQUIRE(topology_module.count_slots(topology, policy, &err) != 0);

    uint32_t ranks[RANKS_MAX];
    for (uint32_t i = 0; i < RANKS_MAX; i++)
        ranks[i] = i;
    struct binding_request request = {
        .policy = policy,
        .is_alone = true,
        .count = input->slots.count ? (uint32_t)input->slots.count : input->ranks,
        .ranks = ranks,
        .slots = (const char *const *)input->slots.items,
        .envp = input->env.items,
    };
    struct node_bindings bindings;
    if (topology_module.bind(topology, &request, &bindings, &err) < 0) {
        REQUIRE(err.text[0]);
        return;
    }
    for (uint32_t i = 0; i < bindings.count; i++) {
        if (bindings.ranks[i].cpus && !policy->usable.beyond_mask)
            require_inside_mask(topology, bindings.ranks[i].cpus);
    }
    struct buffer drawing = {0};
    topology_module.draw(topology, "host", &request, &bindings, &drawing);
    buffer_free(&drawing);
    topology_module.free_bindings(&bindings);
}

void fuzz_one(struct bytes input)
{
    struct input parsed = {.mask = UINT32_MAX};
    for (; input.len > 0 && parsed.ranks < RANKS_MAX; parsed.ranks++)
        read_line(&parsed, bytes_split(&input, '\n'));
    struct error err = {""};
    struct policy *policy = policy_parse(&parsed.settings, &err);
    if (policy)
        bind_ranks(&parsed, policy);
    else
        REQUIRE(err.text[0]);
    policy_destroy(policy);
    strings_free(&parsed.settings);
    strings_free(&parsed.slots);
    strings_free(&parsed.env);
}
