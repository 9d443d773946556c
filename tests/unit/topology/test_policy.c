#include "tests/unit/topology/machines.h"

static struct policy *parsed(const char *settings)
{
    static struct policy *policy;
    policy_destroy(policy);
    struct error err;
    policy = policy_of(settings, &err);
    if (!policy)
        fail_msg("%s", err.text);
    return policy;
}

static void assert_refused(const char *settings, const char *complaint)
{
    struct error err;
    assert_null(policy_of(settings, &err));
    assert_contains(err.text, complaint);
}

TEST(map_by_says_how_ranks_are_spread_over_nodes)
{
    assert_true(policy_node_mapping(parsed("map-by NODE")).by_node);
    assert_int_equal(policy_node_mapping(parsed("map-by ppr:4:node")).per_node, 4);
    assert_true(policy_node_mapping(parsed("map-by ppr:4:numa")).per_object);
    assert_true(policy_node_mapping(parsed("map-by :NOOVERSUBSCRIBE")).no_oversubscribe);
    assert_false(policy_node_mapping(parsed("map-by node map-by slot")).by_node);
}

TEST(only_some_policies_need_a_topology)
{
    assert_false(policy_binds(parsed("")));
    assert_false(policy_binds(parsed("bind-to none map-by slot membind none gpus-per-proc 0")));
    assert_false(policy_binds(parsed("map-by ppr:2:node")));
    assert_false(policy_binds(parsed("cpu-bind list:1:2 bind-to none")));
    assert_true(policy_binds(parsed("bind-to Core:overload-allowed")));
    assert_true(policy_binds(parsed("membind local")));
    assert_true(policy_binds(parsed("gpus-per-proc 1")));
}

TEST(a_default_that_comes_to_nothing_needs_no_topology)
{
    assert_true(policy_leaves_unbound(parsed("task-threads 4"), 2, 8));
    assert_true(policy_leaves_unbound(parsed("default auto"), 1, 8));
    assert_true(policy_leaves_unbound(parsed("default numa"), 9, 8));
    assert_false(policy_leaves_unbound(parsed("default numa"), 8, 8));
    assert_false(policy_leaves_unbound(parsed("task-pins yes"), 9, 8));
    assert_false(policy_leaves_unbound(parsed("default auto membind local"), 1, 8));
}

TEST(verbose_alone_keeps_the_binding)
{
    const struct policy *policy = parsed("bind-to core cpu-bind verbose");
    assert_true(policy_is_verbose(policy) && policy_binds(policy));
    assert_false(policy_is_verbose(parsed("cpu-bind core")));
}

TEST(a_bad_value_is_named_with_its_option)
{
    assert_refused("bind-to Cor", "-bind-to Cor: 'cor' is not one of none, hwthread, core");
    assert_refused("bind-to core:0", "not a count");
    assert_refused("bind-to user", "the CPUs of each rank");
    assert_refused("bind-to user:3-1", "'3-1' is not a number");
    assert_refused("bind-to user:0-4294967295", "up to 65535");
    assert_refused("map-by ppr", "not a count");
    assert_refused("map-by ppr:2", "needs an object");
    assert_refused("map-by core:nolocal", "'nolocal' is not one of PE=n");
    assert_refused("cpu-bind mask:0x0", "not a mask");
    assert_refused("cpu-bind core:2", "nothing may follow");
    assert_refused("membind nexttouch", "Linux has no next-touch");
    assert_refused("membind bind", "needs NUMA nodes");
    assert_refused("cpu-bind map_ldom:0,1", "'map_ldom' is not one of");
    assert_refused("cpu-bind map_cpu:0*60000,1*60000", "more than 65535");
    assert_refused("rank-by socket:span", "'span' is not one of fill");
    assert_refused("binding map=allcores:grain=2,shift=1", "no grain, shift or offset");
    assert_refused("binding domain=4:diagonal", "'diagonal' is not one of compact");
    assert_refused("binding offload=1;gpu-list=0,1", "I_MPI_OFFLOAD_DEVICES");
    assert_refused("gpus-per-proc two", "not a count");
}

TEST(options_that_contradict_each_other_are_refused)
{
    assert_refused("map-by slot:PE=2 depth 2", "use one");
    assert_refused("bind-to core:2 depth 2", "use one");
    assert_refused("bind-to core:2 cpus-per-task 2", "use one");
    assert_refused("map-by slot:PE=2 cpus-per-proc 3", "use one");
    assert_refused("bind-to cpu-list:ordered", "needs --cpu-list");
    assert_refused("map-by slot:PE=2 bind-to socket", "goes only with");
    assert_refused("map-by slot:PE=2 bind-to core:3", "goes only with");
}
