#include "hydra_proxy/ranks/early_exit.h"

#include "base/memory.h"

#include <stdlib.h>

#define CHECK_SECONDS 1.0

enum {
    CHECKS_TO_BE_SURE = 3
};

/* We watch one exited rank for each job: its ranks wait either for all that have exited or for
 * none. */
struct exited_rank {
    struct proc proc;
    bool finalized;
    int checks; /* in a row at which another rank seemed to wait for it */
};

struct early_exit {
    const struct ranks_context *context;
    struct event *timer;
    struct exited_rank *exited_ranks; /* in the order in which they left */
    size_t count;
};

/* MPI_Init needs every rank, so one that is in MPI will never get out. A job on several nodes
 * makes a PMI barrier, which shows the same without a delay. */
static bool is_waited_for_in_mpi(const struct early_exit *watch, const struct exited_rank *exited)
{
    uint32_t job = exited->proc.job;
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(watch->context->wireup, job, &count);
    if (exited->finalized || count < job_table_job(&watch->context->node->job_table, job)->map.size)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (pmi_service_use(watch->context->pmi, (struct proc){job, ranks[i]}) == USE_OPEN)
            return true;
    }
    return false;
}

static bool has_pmix_clients(const struct early_exit *watch, uint32_t job)
{
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(watch->context->wireup, job, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (pmix_listener_use(watch->context->pmix, (struct proc){job, ranks[i]}) == USE_OPEN)
            return true;
    }
    return false;
}

/* libpmix does not say whom its clients wait for. We guess an exited rank of their own job, or
 * else the last to exit. Returns its index, or SIZE_MAX if the clients are not stuck. */
static size_t find_missed_in_pmix(const struct early_exit *watch)
{
    if (!pmix_listener_is_stuck(watch->context->pmix, CHECK_SECONDS / 2))
        return SIZE_MAX;
    for (size_t i = watch->count; i-- > 0;) {
        if (has_pmix_clients(watch, watch->exited_ranks[i].proc.job))
            return i;
    }
    return watch->count - 1;
}

/* The checks go on after a report, since the run survives the failure of a pending spawn. */
static void check(void *arg)
{
    struct early_exit *watch = arg;
    size_t missed_in_pmix = find_missed_in_pmix(watch);
    for (size_t i = 0; i < watch->count; i++) {
        struct exited_rank *exited = &watch->exited_ranks[i];
        bool waited_for = i == missed_in_pmix || is_waited_for_in_mpi(watch, exited);
        exited->checks = waited_for ? exited->checks + 1 : 0;
        if (exited->checks == CHECKS_TO_BE_SURE)
            channel_send(&watch->context->node->parent,
                         &(struct message){.type = MESSAGE_FENCE_BROKEN, .proc = exited->proc});
    }
    loop_after(watch->timer, CHECK_SECONDS);
}

struct early_exit *early_exit_create(const struct ranks_context *context)
{
    struct early_exit *watch = memory_zeroed(1, sizeof *watch);
    watch->context = context;
    watch->timer = loop_timer(context->node->loop, check, watch);
    return watch;
}

void early_exit_destroy(struct early_exit *watch)
{
    if (!watch)
        return;
    loop_forget(&watch->timer);
    free(watch->exited_ranks);
    free(watch);
}

void early_exit_note(struct early_exit *watch, struct proc proc, bool finalized)
{
    struct exited_rank exited = {.proc = proc, .finalized = finalized};
    for (size_t i = 0; i < watch->count; i++) {
        struct exited_rank *known = &watch->exited_ranks[i];
        if (known->proc.job != proc.job)
            continue;
        if (known->finalized && !finalized)
            *known = exited;
        return;
    }
    if (watch->count == 0)
        loop_after(watch->timer, CHECK_SECONDS);
    watch->exited_ranks = memory_grow(watch->exited_ranks, watch->count, sizeof exited);
    watch->exited_ranks[watch->count++] = exited;
}

/* Ranks of other jobs may yet wait for JOB. But of the jobs that are over, only the last one that
 * had an exit can still be blamed, so we drop the rest. */
void early_exit_retire_job(struct early_exit *watch, uint32_t job)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        struct exited_rank exited = watch->exited_ranks[i];
        bool is_over = exited.proc.job == job ||
                       job_table_is_retired(&watch->context->node->job_table, exited.proc.job);
        if (!is_over || i == watch->count - 1)
            watch->exited_ranks[kept++] = exited;
    }
    watch->count = kept;
}
