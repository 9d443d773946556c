#include "tests/unit/topology/machines.h"
#include "topology/cpus/domains.h"
#include "topology/cpus/masks.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <unistd.h>

static void assert_load_fails(const char *variable, const char *value)
{
    struct error err;
    setenv(variable, value, 1);
    struct topology *topology = topology_module.load(&err);
    unsetenv(variable);
    assert_null(topology);
    assert_contains(err.text, variable);
}

TEST(a_bad_topology_in_the_environment_is_an_error)
{
    assert_load_fails("HWLOC_SYNTHETIC", "sockets and cores");
    assert_load_fails("HWLOC_XMLFILE", "/nonexistent/topology.xml");
    assert_load_fails("HWLOC_XMLFILE", "/dev/null");
}

TEST(loading_leaves_the_environment_as_it_was)
{
    unsetenv("HWLOC_PLUGINS_BLACKLIST");
    node_topology_use(TWO_SOCKETS);
    assert_null(getenv("HWLOC_PLUGINS_BLACKLIST"));
}

TEST(the_xml_of_this_machine_loads_again)
{
    char path[] = "/tmp/volley-topology-XXXXXX";
    close(mkstemp(path));
    struct error err;
    struct topology *real = topology_module.load(&err);
    assert_non_null(real);
    assert_int_equal(topology_module.write_xml(real, path, &err), 0);
    assert_int_equal(topology_module.write_xml(real, "/nonexistent/topology.xml", &err), -1);
    topology_module.destroy(real);

    setenv("HWLOC_XMLFILE", path, 1);
    struct topology *copy = topology_module.load(&err);
    unsetenv("HWLOC_XMLFILE");
    unlink(path);
    assert_non_null(copy);
    topology_module.destroy(copy);
}

TEST(a_topology_that_is_said_to_be_this_systems_keeps_to_the_real_mask)
{
    cpu_set_t inherited;
    assert_int_equal(sched_getaffinity(0, sizeof inherited, &inherited), 0);
    int cpu = sched_getcpu();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    node_topology_use("core:1024 pu:1");
    unsetenv("HWLOC_THISSYSTEM");
    sched_setaffinity(0, sizeof inherited, &inherited);

    const struct outcome *outcome =
        node_topology_try((struct trial){.settings = "bind-to core", .ranks = 2});
    assert_warning(outcome, "ranks overlap");
    const struct mask *mask = &outcome->bindings.ranks[1].affinity.cpus;
    assert_memory_equal(mask->words, &one, mask->count * sizeof *mask->words);
    assert_true(mask->count > 0);
}

TEST(the_topology_of_another_machine_gives_no_affinity)
{
    node_topology_use(TWO_SOCKETS);
    const struct outcome *outcome =
        node_topology_try((struct trial){.settings = "bind-to core membind local", .ranks = 1});
    assert_int_equal(outcome->bindings.ranks[0].affinity.cpus.count, 0);
    assert_int_equal(outcome->bindings.ranks[0].affinity.memory_policy, 0);
}

/* For a rank on CPU 5. */
static void assert_memory(const char *settings, int kernel_policy, unsigned long nodes)
{
    struct error err;
    struct policy *policy = policy_of(settings, &err);
    hwloc_bitmap_t cpus = bitmap_create();
    hwloc_bitmap_only(cpus, 5);
    struct affinity affinity = masks_create(node_topology_topology(), &policy->memory, cpus);
    assert_int_equal(affinity.memory_policy, kernel_policy);
    assert_int_equal(affinity.memory_nodes.count ? affinity.memory_nodes.words[0] : 0, nodes);
    masks_free(&affinity);
    hwloc_bitmap_free(cpus);
    policy_destroy(policy);
}

TEST(membind_becomes_a_policy_of_the_kernel)
{
    node_topology_use(FOUR_NUMA_NODES);
    assert_memory("membind none", 0, 0);
    assert_memory("membind firsttouch", MPOL_LOCAL, 0);
    assert_memory("membind local", MPOL_BIND, 0x4);
    assert_memory("membind bind:0,2-3", MPOL_BIND, 0xd);
    assert_memory("membind interleave:0-1", MPOL_INTERLEAVE, 0x3);
    assert_memory("membind interleave", MPOL_INTERLEAVE, 0xf);
}
