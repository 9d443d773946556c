/* The binding options of Intel MPI, Open MPI and srun. */
#include "tests/unit/topology/machines.h"

TEST(ranks_divide_a_node_as_under_intel_mpi)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("default auto", "0-1,8-9 2-3,10-11 " S1);
    assert_cpus("binding domain=auto", "0-1,8-9 2,10 3,11 4-5,12-13 6-7,14-15");
    assert_cpus("binding pin=1", "0,8 1,9 2,10 3 11 4,12 5,13 6,14 7,15");
    assert_cpus("binding domain=auto:scatter", "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15");
    assert_cpus("binding cell=core", "0-1 2-3 4-7");
    assert_cpus("binding exclude=0,1", "2-3,8-11 " S1);
}

TEST(domains_lie_where_intel_mpi_puts_them)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("binding domain=core", "0,8 1,9 4,12");
    assert_cpus("binding domain=3", "0-1,8 2,9-10 4-5,12 6,13-14");
    assert_cpus("binding domain=omp task-threads 2", "0,8 1,9 4,12 5,13");
    assert_cpus("binding domain=omp;cell=core task-threads 2", "0-1 2-3 4-5 6-7");
    assert_cpus("binding domain=socket", S0 " " S1 " " S0);
    assert_cpus("binding domain=32", "0-15");
    assert_cpus("binding domain=core;order=compact", "0,8 1,9 2,10 3,11");
    assert_cpus("binding domain=core;order=spread", "0,8 2,10 4,12 6,14");
    assert_cpus("binding domain=1;order=scatter", "0 4 2 6");
    assert_overlap("binding domain=8", S0 " " S1 " " S0);
}

TEST(a_domain_of_the_whole_node_binds_nothing)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("binding domain=node default auto", "- -");
    assert_cpus("binding domain=omp default auto", "- -");
    assert_cpus("binding domain=node;exclude=0", "1-15 1-15");
    assert_cpus("binding pin=off;exclude=0 default auto task-pins yes", "- -");
    assert_cpus("binding domain=omp task-pins yes", S0 " " S1);
}

TEST(processor_lists)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("binding map=0-3;exclude=0", "1 2");
    assert_overlap("binding map=1,3", "1 3 1 3");
    assert_cpus("binding map=allcores;cell=unit", "0 8 1 9");
    assert_cpus("binding map=allcores;cell=core", "0 1 2 3");
    assert_cpus("binding map=allcores:map=scatter", "0,8 4,12 2,10 6,14");
    assert_cpus("binding map=map=bunch", "0,8 1,9 4,12 5,13");
    assert_cpus("binding map=all:map=spread", "0 2 4 6");
    assert_unmet("binding map=16", NULL, "cannot bind to CPUs 16");
}

TEST(a_cpu_set_counts_in_logical_order)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("cpu-set 1,5 default core", "1,5,9,13 1,5,9,13");
    assert_cpus("cpu-set 1,2 use-hwthread-cpus yes", "1,8 1,8");
    assert_cpus("cpu-set 1,5 bind-to core", "1,9 5,13");
    assert_cpus("cpu-set 1,5 task-pins yes", "1,9 5,13");
    assert_cpus("map-by pe-list=5,1,2:ordered", "5,13 1,9 2,10");
}

TEST(rank_by_orders_the_ranks_of_a_node)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("map-by socket rank-by core", S0 " " S0 " " S1 " " S1);
    assert_cpus("map-by socket bind-to core rank-by fill", "0,8 1,9 4,12 5,13");
    assert_cpus("map-by socket bind-to core rank-by slot", "0,8 4,12 1,9 5,13");
    assert_cpus("map-by core rank-by socket", "0,8 4,12 1,9 5,13 2,10 3,11");
}

TEST(allowed_overload_earns_no_warning)
{
    node_topology_use("pack:1 core:2 pu:1");
    assert_cpus("bind-to core:overload-allowed", "0 1 0");
}

TEST(the_spellings_of_srun)
{
    node_topology_use(TWO_SOCKETS);
    assert_cpus("cpu-bind quiet,mask_cpu:0x3,0xc", "0-1 2-3");
    assert_cpus("cpu-bind rank", "0 1 2");
    assert_cpus("cpu-bind ldoms", S0 " " S1);
    assert_cpus("cpu-bind cores task-cpus 2", "0-1,8-9 4-5,12-13");
    assert_cpus("cpu-bind threads cpus-per-task 2", "0,8 4,12");
    assert_cpus("cpus-per-task 2 map-by socket", "0-1,8-9 4-5,12-13 2-3,10-11");
    assert_overlap("cpus-per-task 8", S0 " " S1 " " S0);
}
