#include "tests/unit/topology/machines.h"

TEST(ranks_get_the_cpus_that_hydra_gives_them)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("", "- - - -");
    assert_cpus("bind-to core", "0,8 1,9 2,10 3,11");
    assert_cpus("bind-to hwthread", "0 8 1 9");
    assert_cpus("bind-to socket", S0 " " S1 " " S0 " " S1);
    assert_cpus("bind-to package", S0 " " S1 " " S0 " " S1);
    assert_cpus("bind-to numa", S0 " " S1 " " S0 " " S1);
    assert_cpus("bind-to core map-by socket", "0,8 4,12 1,9 5,13");
    assert_cpus("bind-to socket map-by core", S0 " " S0 " " S0 " " S0);
    assert_cpus("bind-to core:2", "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15");
    assert_cpus("bind-to core:2 map-by socket", "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15");
    assert_cpus("bind-to hwthread map-by core", "0 1 2 3");
    assert_cpus("bind-to rr", "0 1 2 3");
    assert_cpus("bind-to user:0+2,1,4-5", "0,2 1 4-5 -");
    assert_cpus("bind-to core map-by core:2", "0,8 2,10 4,12 6,14 1,9");
    assert_cpus("bind-to core map-by hwthread", "0,8 0,8 1,9 1,9");
    assert_cpus("bind-to board", "0-15 0-15");
}

TEST(ranks_overlap_as_under_hydra_but_with_a_warning)
{
    node_topology_use(TWO_SOCKETS);
    assert_outcome("bind-to core", NULL, "0,8 1,9 2,10 3,11 4,12 5,13 6,14 7,15 0,8 1,9",
                   "0 and 8 are both bound to CPU 0");
    assert_overlap("bind-to core:3", "0-2,8-10 3-5,11-13 0,6-8,14-15");
    assert_overlap("bind-to core:2 map-by core", "0-1,8-9 1-2,9-10");
    assert_overlap("bind-to core:3 map-by socket", "0-2,8-10 4-6,12-14 0-1,3,8-9,11");
    assert_overlap("bind-to user:0-1,1", "0-1 1");
}

TEST(a_shared_socket_overlaps_only_when_it_is_overfull)
{
    node_topology_use("pack:2 core:3 pu:1");
    assert_cpus("bind-to socket", "0-2 3-5 0-2 3-5 0-2 3-5");
    assert_overlap("bind-to socket", "0-2 3-5 0-2 3-5 0-2 3-5 0-2");
    assert_outcome("", "0:* 0:*", "0-2 0-2", NULL);
    assert_outcome("", "0:0 0", "0 0", "ranks overlap");
    const struct outcome *refused =
        node_topology_try((struct trial){.settings = "bind-to core:no-overload", .ranks = 7});
    assert_contains(refused->error.text, "no-overload forbids");
}

TEST(pe_and_ppr_bind_without_bind_to)
{
    node_topology_use(TWO_SOCKETS);
    const char *in_order = "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15";
    assert_cpus("map-by socket:PE=2", "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15");
    assert_cpus("map-by slot:PE=2", in_order);
    assert_cpus("map-by core:PE=2", in_order);
    assert_cpus("map-by ppr:2:socket:PE=2 bind-to core", in_order);
    assert_cpus("map-by ppr:4:node:pe=2:OVERSUBSCRIBE", in_order);
    assert_cpus("map-by ppr:2:socket", S0 " " S0 " " S1 " " S1);
    assert_cpus("map-by ppr:2:socket bind-to core", "0,8 1,9 4,12 5,13");
    assert_cpus("map-by slot:PE=3:HWTCPUS", "0-1,8 2,9-10");
    assert_cpus("map-by slot:PE=2 bind-to none", "- -");
}

TEST(ppr_takes_its_slots_from_the_cpus_that_there_are)
{
    node_topology_use(TWO_SOCKETS);
    struct error err;
    struct policy *policy = policy_of("map-by ppr:3:socket", &err);
    assert_int_equal(topology_module.count_slots(node_topology_topology(), policy, &err), 6);
    node_topology_mask("4-5");
    assert_int_equal(topology_module.count_slots(node_topology_topology(), policy, &err), 3);
    policy_destroy(policy);
}

TEST(depth_counts_hardware_threads_in_the_kernels_order)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("depth 4", "0-3 4-7 8-11 12-15");
    assert_cpus("depth 2 cpu-bind verbose,depth", "0-1 2-3");
    assert_cpus("depth 2 cpu-bind thread", "0 2 4");
    assert_cpus("depth 2 cpu-bind core", "0-1,8-9 2-3,10-11");
    assert_cpus("depth 2 cpu-bind socket", S0 " " S0 " " S1);
    assert_cpus("depth 2 cpu-bind none", "- -");
    assert_cpus("cpu-bind depth", "0 1");
    assert_cpus("cpu-bind numa", S0 " " S1);
}

TEST(the_lists_and_masks_of_pals_repeat)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("cpu-bind list:0,2:4-5 depth 8", "0,2 4-5");
    assert_cpus("cpu-bind VERBOSE,MASK:0x3,F000", "0-1 12-15");
    assert_overlap("cpu-bind list:1:2", "1 2 1");
}

TEST(slot_lists_count_cores_and_override_bind_to)
{
    node_topology_use(TWO_SOCKETS);
    assert_outcome("bind-to hwthread", "1:0-2 0-3", "4-6,12-14 " S0, NULL);
    assert_outcome("", "0:1;1:0 1:1,3 0:0;6", "1,4,9,12 5,7,13,15 0,6,8,14", NULL);
    assert_outcome("", "1:*", S1, NULL);
    assert_outcome("map-by :HWTCPUS", "1 1:0", "8 4", NULL);
    assert_unmet("", "2:0", "rank 0: slot=2:0: there is no socket 2");
    assert_unmet("", "1:3-4", "no core 4 in that socket");
}

TEST(ranks_stay_inside_the_cpu_mask)
{
    node_topology_use(TWO_SOCKETS);
    node_topology_mask("1,5-6,13");
    assert_cpus("bind-to core", "1 5,13 6");
    assert_cpus("bind-to socket", "1 5-6,13 5-6,13");
    assert_overlap("bind-to socket map-by ppr:2:socket", "1 1");
    assert_cpus("bind-to core map-by socket", "1 5,13 6");
    assert_cpus("depth 2", "1,5 6,13");
    assert_outcome("", "0 1:1", "1 6", NULL);
    assert_unmet("bind-to user:0-1", NULL, "within the CPU mask 1,5-6,13");
}

TEST(small_cores_are_passed_over_once_they_are_full)
{
    node_topology_use_hybrid();
    assert_cpus("bind-to core", "0-1 2-3 4 5 6 7");
    assert_cpus("bind-to hwthread map-by core", "0 2 4 5 6 7 1 3");
    assert_cpus("bind-to core map-by l2cache", "0-1 2-3 4 5 6 7");
    assert_cpus("map-by l2cache:PE=2", "0-3 4-5 6-7");
    assert_unmet("map-by ppr:1:l2cache:PE=2", NULL, "needs 2 cores, but one L2 cache has 1");
}

TEST(missing_levels_work_or_are_named)
{
    node_topology_use("pu:4");
    assert_cpus("bind-to core", "0 1");
    assert_cpus("bind-to numa", "0-3");
    assert_outcome("", "0:2", "2", NULL);
    assert_unmet("bind-to socket", NULL, "there is no socket");
    assert_unmet("bind-to core map-by l3cache", NULL, "there is no L3 cache");
    assert_unmet("bind-to core:5", NULL, "4 cores, 4 hardware threads (CPUs 0-3)");
    assert_unmet("depth 5", NULL, "needs 5 hardware threads");
}

TEST(two_kinds_of_memory_beside_the_same_cores_are_one_numa_domain)
{
    node_topology_use("pack:2 [numa] [numa] core:2 pu:1");
    assert_cpus("bind-to numa", "0-1 2-3");
    assert_unmet("membind bind:3-4", NULL, "no NUMA node 4; the node has NUMA nodes 0-3");
}

TEST(a_drawing_marks_the_cores_of_each_rank)
{
    node_topology_use(TWO_SOCKETS);
    node_topology_mask("0-2,4-10,12-15");
    const struct outcome *outcome =
        node_topology_try((struct trial){.settings = "bind-to user:0-1+8,4+12", .ranks = 3});
    assert_string_equal(buffer_text(&outcome->drawing),
                        "n01: 2 sockets, 2 NUMA nodes, 2 L3 caches, 7 cores, 14 hardware threads "
                        "within the CPU mask 0-2,4-10,12-15\n"
                        "  rank 0 [#+.x][....] CPUs 0-1,8\n"
                        "  rank 1 [...x][#...] CPUs 4,12\n"
                        "  rank 2 [...x][....] unbound\n");
}

TEST(a_drawing_of_128_cores_fits_100_columns)
{
    node_topology_use(LARGE_NODE);
    const struct outcome *outcome =
        node_topology_try((struct trial){.settings = "map-by slot:PE=8", .ranks = 16});
    struct bytes rest = buffer_bytes(&outcome->drawing);
    assert_contains(rest.data, "each mark is 2 cores");
    assert_contains(rest.data, "....####] CPUs 120-127,248-255\n");
    while (rest.len > 0)
        assert_in_range(bytes_split(&rest, '\n').len, 1, 100);
}
