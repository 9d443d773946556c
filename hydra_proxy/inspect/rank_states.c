#include "hydra_proxy/inspect/rank_states.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "job/fence.h"
#include "process/descendants.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* libpmix answers sooner than this unless it waits for another process. */
#define PMIX_WAIT_SECONDS 0.2

enum {
    MEMBERS_WIDTH = 30,
    SMALL_JOB = 4, /* in which each rank's peer is named, and not called rank+1 */
};

/* What is known of one rank. */
struct rank_observation {
    struct proc proc;
    pid_t pid; /* 0 unless we have started it and it runs */
    bool waits_for_pmix;
    struct bytes fence; /* the id of the one that it waits in */
};

struct rank_observations {
    const struct ranks_context *parts;
    struct rank_observation *items;
    size_t count;
    struct table by_proc;
};

static void list_ranks(struct rank_observations *all)
{
    for (uint32_t job = 0; job < all->parts->node->job_table.count; job++) {
        uint32_t count;
        const uint32_t *ranks = wireup_local_ranks(all->parts->wireup, job, &count);
        for (uint32_t i = 0; i < count; i++) {
            all->items = memory_grow(all->items, all->count, sizeof *all->items);
            all->items[all->count++] = (struct rank_observation){.proc = {job, ranks[i]}};
        }
    }
    for (size_t i = 0; i < all->count; i++)
        table_put(&all->by_proc, KEY_OF(all->items[i].proc), &all->items[i]);
}

static void see_process(void *arg, struct proc proc, pid_t pid)
{
    const struct rank_observations *all = arg;
    struct rank_observation *rank = table_get(&all->by_proc, KEY_OF(proc));
    rank->pid = pid;
}

static void see_pmix_wait(void *arg, struct proc proc)
{
    const struct rank_observations *all = arg;
    struct rank_observation *rank = table_get(&all->by_proc, KEY_OF(proc));
    if (rank)
        rank->waits_for_pmix = true;
}

/* libpmix enters once for all members on the node. */
static void see_fence(void *arg, struct bytes id, struct fence_arrival arrival)
{
    const struct rank_observations *all = arg;
    struct rank_observation *rank = table_get(&all->by_proc, KEY_OF(arrival.proc));
    if (!rank) /* its job is over */
        return;
    rank->fence = id;
    for (size_t i = 0; arrival.call & PMIX_HOST_CALL && i < all->count; i++) {
        if (fence_id_has(id, all->items[i].proc))
            all->items[i].fence = id;
    }
}

static void add(struct census *census, struct proc proc, struct census_group like)
{
    like.job = proc.job;
    census_add(census, like, (struct id_range){proc.rank, proc.rank});
}

static void add_in_fence(struct census *census, const struct rank_observation *rank)
{
    struct buffer members = {0};
    if (!fence_id_has_whole_job(rank->fence, rank->proc.job)) {
        struct idset ranks = fence_id_ranks(rank->fence, rank->proc.job);
        idset_write(&ranks, MEMBERS_WIDTH, &members);
        idset_free(&ranks);
    }
    add(census, rank->proc,
        (struct census_group){.state = CENSUS_IN_FENCE, .detail = members.data});
    buffer_free(&members);
}

static void add_blocked(struct census *census, struct proc proc, int64_t size,
                        const struct wait_record *wait)
{
    struct census_group like = {
        .state = CENSUS_BLOCKED,
        .text = wait->call,
        .detail = wait->comm,
        .peer = wait->peer,
        .offset = wait->peer < 0 || size <= SMALL_JOB
                      ? CENSUS_VARIOUS
                      : (int32_t)((wait->peer + size - proc.rank) % size),
        .tag = wait->tag,
        .limit_kib = wait->limit_kib,
    };
    add(census, proc, like);
    census_add_quiet(census, wait->quiet_ms);
}

static bool has_left(const struct ranks_context *parts, struct proc proc)
{
    return job_table_find_left(&parts->node->job_table, &proc);
}

static enum census_state state_of(const struct ranks_context *parts,
                                  const struct rank_observation *rank, bool is_blocked)
{
    enum rank_use pmi = pmi_service_use(parts->pmi, rank->proc);
    enum rank_use pmix = pmix_listener_use(parts->pmix, rank->proc);
    struct process_status facts;
    if (!rank->pid && has_left(parts, rank->proc))
        return CENSUS_EXITED;
    if (rank->pid && descendants_read_status(descendants_unwrap(rank->pid), &facts) &&
        facts.is_stopped)
        return CENSUS_STOPPED;
    if (is_blocked)
        return CENSUS_BLOCKED;
    if (rank->fence.len > 0)
        return CENSUS_IN_FENCE;
    if (pmi == USE_OPEN || pmix == USE_OPEN)
        return rank->waits_for_pmix ? CENSUS_IN_PMIX : CENSUS_RUNNING;
    if (pmi == USE_FINALIZED || pmix == USE_FINALIZED)
        return CENSUS_FINALIZED;
    return rank->pid ? CENSUS_UNINITIALISED : CENSUS_UNSTARTED;
}

/* Returns whether it is known to wait. */
static bool count_rank(const struct ranks_context *parts, const struct rank_observation *rank,
                       struct census *census)
{
    const struct wait_record *wait = pmi_service_wait(parts->pmi, rank->proc);
    enum census_state state = state_of(parts, rank, wait);
    if (state == CENSUS_BLOCKED)
        add_blocked(census, rank->proc,
                    job_table_job(&parts->node->job_table, rank->proc.job)->map.size, wait);
    else if (state == CENSUS_IN_FENCE)
        add_in_fence(census, rank);
    else
        add(census, rank->proc, (struct census_group){.state = state});
    /* The rank may be the debugger itself, or a wrapper around it. */
    census->debugged += state == CENSUS_BLOCKED && descendants_any_traced(rank->pid);
    census->active += state == CENSUS_BLOCKED ? wait->quiet_ms == 0 : state != CENSUS_EXITED;
    return state == CENSUS_BLOCKED || state == CENSUS_IN_FENCE || state == CENSUS_IN_PMIX;
}

struct stack_target *rank_states_take(const struct ranks_context *parts, const struct ranks *ranks,
                                      struct census *census, size_t *count)
{
    struct rank_observations all = {.parts = parts};
    list_ranks(&all);
    ranks_each(ranks, see_process, &all);
    pmix_listener_each_waiting(parts->pmix, PMIX_WAIT_SECONDS, see_pmix_wait, &all);
    wireup_each_in_fence(parts->wireup, see_fence, &all);

    *count = ranks_running(ranks);
    struct stack_target *targets = memory_zeroed(*count, sizeof *targets);
    size_t front = 0;
    size_t back = *count;
    for (size_t i = 0; i < all.count; i++) {
        const struct rank_observation *rank = &all.items[i];
        bool waits = count_rank(parts, rank, census);
        if (rank->pid)
            targets[waits ? --back : front++] = (struct stack_target){rank->proc, rank->pid};
    }
    table_free(&all.by_proc, NULL);
    free(all.items);
    return targets;
}

uint32_t rank_states_quiet_ms(const struct ranks_context *parts)
{
    uint32_t quiet_ms = UINT32_MAX;
    for (uint32_t job = 0; job < parts->node->job_table.count; job++) {
        uint32_t count;
        const uint32_t *ranks = wireup_local_ranks(parts->wireup, job, &count);
        for (uint32_t i = 0; i < count && quiet_ms > 0; i++) {
            struct proc proc = {job, ranks[i]};
            const struct wait_record *wait = pmi_service_wait(parts->pmi, proc);
            if (!has_left(parts, proc))
                quiet_ms = MIN(quiet_ms, wait ? wait->quiet_ms : 0);
        }
    }
    return quiet_ms;
}

static void note_fence(void *arg, struct bytes id UNUSED, struct fence_arrival arrival UNUSED)
{
    *(bool *)arg = true;
}

static void note_pmix_wait(void *arg, struct proc proc UNUSED)
{
    *(bool *)arg = true;
}

bool rank_states_any_in_fence(const struct ranks_context *parts)
{
    bool found = false;
    wireup_each_in_fence(parts->wireup, note_fence, &found);
    pmix_listener_each_waiting(parts->pmix, PMIX_WAIT_SECONDS, note_pmix_wait, &found);
    return found;
}
