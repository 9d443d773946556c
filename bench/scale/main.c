/* Prints what simulated jobs of up to 100,000 nodes cost, and exits with 1 if one is out of
 * bounds. docs/scale.md says what is real here and what is modelled. */
#include "base/memory.h"
#include "bench/scale/bounds.h"
#include "control/frame.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SLOTS = 128,
    FANOUT = 32,
};

static void print_heading(void)
{
    printf("SIMULATED: one process plays mpiexec and every proxy, over channels in memory.\n");
    printf("%d ranks a node on average, fan-out %d, %d bytes put by each rank to collect.\n", SLOTS,
           FANOUT, CARD_LENGTH);
    printf("What a process sends also waits in its memory, until the receivers read it.\n\n");
    printf("%23s | %-38s | %s\n", "", "mpiexec", "busiest proxy");
    printf("%6s  %-6s  %-7s", "nodes", "slots", "step");
    for (int side = 0; side < 2; side++)
        printf(" | %8s %9s %9s %9s", "messages", "received", "sent", "heap");
    printf("\n");
}

static void print_bytes(int64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB"};
    double amount = (double)bytes / 1000;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    printf(" %6.1f %s", amount, units[unit]);
}

static void print_usage(const struct usage *usage)
{
    printf(" | %8" PRId64, usage->messages);
    print_bytes(usage->received);
    print_bytes(usage->sent);
    print_bytes(usage->heap);
}

static void print_outcome(const struct scenario *scenario, const struct outcome *outcome)
{
    static const char *const names[STEP_COUNT] = {"launch", "barrier", "collect"};
    for (enum step step = 0; step < STEP_COUNT; step++) {
        printf("%6u  %-6s  %-7s", scenario->nodes, scenario->uneven ? "uneven" : "even",
               names[step]);
        print_usage(&outcome->costs[step].mpiexec);
        print_usage(&outcome->costs[step].proxy);
        printf("%s\n", step == STEP_COLLECT && outcome->too_large ? "  REFUSED" : "");
    }
}

/* The release holds all that has arrived at mpiexec. */
static void print_limit(const struct scenario *scenario, const struct outcome *outcome)
{
    int64_t per_node = outcome->costs[STEP_COLLECT].mpiexec.received / scenario->nodes;
    printf("\nA collecting fence carries %" PRId64 " bytes for each node, so beyond %" PRId64
           " nodes its release\npasses the limit of %d MiB on a message, and is REFUSED.\n",
           per_node, MESSAGE_BODY_MAX / per_node, MESSAGE_BODY_MAX >> 20);
}

static int measure(const struct scenario *scenario, struct outcome *outcome, struct error *err)
{
    if (simulation_run(scenario, outcome, err) < 0)
        return -1;
    print_outcome(scenario, outcome);
    if (outcome->costs[STEP_LAUNCH].mpiexec.heap == 0)
        return error_set(err, "the heap was not measured, because another allocator is in use");
    return bounds_check(outcome, scenario->fanout, err);
}

int main(void)
{
    static const struct scenario scenarios[] = {
        {1000, SLOTS, false, FANOUT}, {1000, SLOTS, true, FANOUT},    {10000, SLOTS, false, FANOUT},
        {10000, SLOTS, true, FANOUT}, {100000, SLOTS, false, FANOUT}, {100000, SLOTS, true, FANOUT},
    };
    /* The environment travels with the job, and would make the figures differ between users. */
    static char *no_variables[] = {NULL};
    environ = no_variables;
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_heading();
    struct outcome outcome;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct error err;
        if (measure(&scenarios[i], &outcome, &err) < 0) {
            fprintf(stderr, "bench-scale: %u nodes: %s\n", scenarios[i].nodes, err.text);
            return 1;
        }
    }
    print_limit(&scenarios[COUNT_OF(scenarios) - 1], &outcome);
    printf("Launch and barrier are within their bounds.\n");
    return 0;
}
