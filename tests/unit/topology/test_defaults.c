/* Bindings that no option asks for. */
#include "tests/unit/topology/machines.h"

#define PAIRS "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15"

TEST(a_task_of_known_size_gets_that_many_cores)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("task-cpus 2 task-threads 2", "0-1,8-9 4-5,12-13");
    assert_cpus("task-cpus 2 task-threads 1", "0-1,8-9 4-5,12-13");
    assert_cpus("task-cpus 2 task-pins yes", PAIRS);
    assert_cpus("task-threads 1 task-pins yes", "0,8 1,9 4,12");
    assert_cpus("task-cpus 1 task-threads 4", S0 " " S1);
}

TEST(cpus_are_hardware_threads_if_cores_are_too_few)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("task-cpus 4 task-threads 4", PAIRS);
    assert_cpus("task-cpus 4 task-threads 4", "0-1,8-9 2-3,10-11 4-5,12-13");
}

TEST(ranks_with_an_unknown_number_of_threads_divide_the_node)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("task-cpus 1", S0 " " S1);
    assert_cpus("task-pins yes", PAIRS);
    assert_cpus("task-threads 4", "- -");
}

TEST(parts_cross_a_socket_only_to_have_their_size)
{
    node_topology_use("pack:2 [numa] core:6 pu:1");
    assert_cpus("task-cpus 4", "0-3 4-7 8-11");
    assert_cpus("task-cpus 3", "0-2 3-5 6-11");
    node_topology_mask("1-6,8-9");
    assert_cpus("task-cpus 4 task-threads 4", "1-4 5-6,8-9");
    node_topology_mask("1-6");
    assert_cpus("task-pins yes", "1-3 4-6");
}

TEST(a_default_that_does_not_fit_gives_way)
{
    node_topology_use("pack:1 core:4 pu:1");
    assert_cpus("task-cpus 64 task-threads 64", "0-1 2-3");
    assert_cpus("task-cpus 3 task-threads 3", "0-1 2-3");
    assert_cpus("task-cpus 1 task-threads 1", "- - - - -");
    assert_cpus("default auto", "- - - - -");
    assert_cpus("map-by core", "- - - - -");
    assert_outcome("map-by l3cache", NULL, "- -", "no L3 cache");
    assert_overlap("task-pins yes", "0 1 2 3 0");
}

TEST(options_beat_the_size_of_a_task)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("bind-to none task-cpus 2 task-pins yes", "- -");
    assert_cpus("bind-to core task-cpus 2 task-pins yes", "0,8 1,9");
    assert_cpus("map-by slot:PE=3 task-cpus 2 default core", "0-2,8-10 3-5,11-13");
}

TEST(ranks_that_are_mapped_to_one_socket_divide_it_for_their_threads)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("map-by socket task-pins yes", "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15");
    assert_cpus("map-by ppr:2:socket task-cpus 2", PAIRS);
    assert_cpus("map-by ppr:1:socket task-cpus 2", S0 " " S1);
    assert_cpus("map-by core task-cpus 2 task-threads 2", PAIRS);
}

TEST(open_mpi_jobs_get_a_core_or_a_numa_node_unless_oversubscribed)
{
    node_topology_use(FOUR_NUMA_NODES);
    assert_cpus("default core", "0 1");
    assert_cpus("default numa", "0-1 2-3 4-5 6-7 0-1");
    assert_cpus("default core task-threads 2", "0-1 2-3");
    assert_cpus("default numa task-cpus 1 task-threads 1", "0 2 4 6");
    node_topology_use("pack:1 core:2 pu:2");
    assert_cpus("default numa", "- - -");
    assert_cpus("default numa use-hwthread-cpus yes", "0-3 0-3 0-3");
}

TEST(a_spawned_job_keeps_only_the_options_that_fit_it)
{
    node_topology_use("pack:1 core:2 pu:1");
    assert_cpus("bind-to core spawned yes", "0 1");
    assert_cpus("bind-to core:no-overload spawned yes", "- - -");
    assert_cpus("bind-to user:1,0 gpus-per-proc 1 spawned yes", "- -");
    assert_cpus("bind-to user:1,0 task-pins yes spawned yes", "0 1");
    assert_cpus("cpu-set 1 spawned yes", "1");
}
