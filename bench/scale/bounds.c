#include "bench/scale/bounds.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    LAUNCH_MESSAGES = 5,  /* on one link: the greeting, the setup, two credits and the job */
    BARRIER_MESSAGES = 2, /* the arrival and the release */
    MPIEXEC_BYTES = 1000 * 1000 * 1000,
};

static int check_cost(const struct cost *cost, int64_t allowed, struct error *err)
{
    int64_t messages = MAX(cost->mpiexec.messages, cost->proxy.messages);
    if (messages > allowed)
        return error_set(err, "%" PRId64 " messages at one process, where %" PRId64 " are allowed",
                         messages, allowed);
    /* If no child reads, all that is sent waits in the sender's memory. */
    int64_t memory = cost->mpiexec.heap + cost->mpiexec.sent;
    if (memory >= MPIEXEC_BYTES)
        return error_set(err, "mpiexec needs %" PRId64 " bytes, which is not under 1 GB", memory);
    return 0;
}

int bounds_check(const struct outcome *outcome, uint32_t fanout, struct error *err)
{
    int64_t links = (int64_t)fanout + 1; /* with the one to the parent */
    if (check_cost(&outcome->costs[STEP_LAUNCH], LAUNCH_MESSAGES * links, err) < 0)
        return error_prefix(err, "launch");
    if (check_cost(&outcome->costs[STEP_BARRIER], BARRIER_MESSAGES * links, err) < 0)
        return error_prefix(err, "barrier");
    return 0;
}
