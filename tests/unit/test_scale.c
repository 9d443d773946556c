#include "bench/scale/bounds.h"
#include "tests/unit/check.h"

static struct outcome simulate(struct scenario scenario)
{
    struct outcome outcome;
    struct error err;
    if (simulation_run(&scenario, &outcome, &err) < 0)
        fail_msg("%s", err.text);
    return outcome;
}

TEST(the_fan_out_bounds_the_messages_of_a_launch_and_a_barrier)
{
    const struct scenario scenarios[] = {
        {1, 4, false, 2},  {2, 4, true, 32},    {100, 4, false, 2},
        {101, 8, true, 3}, {1200, 4, true, 32},
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct outcome outcome = simulate(scenarios[i]);
        struct error err;
        if (bounds_check(&outcome, scenarios[i].fanout, &err) < 0)
            fail_msg("%u nodes: %s", scenarios[i].nodes, err.text);
    }
}

TEST(a_barrier_costs_the_same_bytes_at_any_size)
{
    struct cost small = simulate((struct scenario){30, 4, true, 4}).costs[STEP_BARRIER];
    struct cost large = simulate((struct scenario){600, 8, true, 4}).costs[STEP_BARRIER];
    assert_int_equal(large.mpiexec.sent, small.mpiexec.sent);
    assert_int_equal(large.mpiexec.received, small.mpiexec.received);
    assert_int_equal(large.proxy.sent, small.proxy.sent);
}

/* In a flat tree a proxy is told of no node but itself, so only the job could grow. */
TEST(the_description_of_an_even_job_does_not_grow_with_its_nodes)
{
    struct cost small = simulate((struct scenario){100, 4, false, 100}).costs[STEP_LAUNCH];
    struct cost large = simulate((struct scenario){900, 4, false, 900}).costs[STEP_LAUNCH];
    assert_int_equal(large.proxy.received, small.proxy.received);
}

TEST(too_many_messages_or_too_much_memory_are_out_of_bounds)
{
    struct outcome outcome = simulate((struct scenario){40, 4, false, 40});
    struct error err;
    assert_int_equal(bounds_check(&outcome, 4, &err), -1);
    assert_contains(err.text, "launch: 200 messages at one process");
    outcome.costs[STEP_BARRIER].mpiexec.heap = 1 << 30;
    assert_int_equal(bounds_check(&outcome, 40, &err), -1);
    assert_contains(err.text, "barrier: mpiexec needs");
}
