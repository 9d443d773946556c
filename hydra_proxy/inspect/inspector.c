#include "hydra_proxy/inspect/inspector.h"

#include "base/memory.h"
#include "hydra_proxy/inspect/crashes.h"
#include "hydra_proxy/inspect/rank_states.h"
#include "overlay/census_reduce.h"

#include <stdlib.h>
#include <sys/param.h>

#define REPORT_INTERVAL_SECONDS 1.0
#define FENCE_CHECK_SECONDS 2.0

/* The share of the time for stacks in which they are collected. The rest is for sending them. */
#define TRACING_SHARE 0.95

struct inspector {
    const struct ranks_context *parts;
    const struct ranks *ranks;
    struct children *children;
    uint32_t id;
    struct census_reduce *census_reduce;
    struct stacks *stacks;
    double next_report;
    struct crashes *crashes;

    struct event *fence_check;
    uint32_t checks_in_fence; /* in a row, that have found a rank there */
    double next_fence_report;
};

/* Only a hint: mpiexec then looks at the whole job. QUIET_MS is that of a child's branch. */
static void report_all_blocked(struct inspector *inspector, uint32_t quiet_ms)
{
    double now = loop_now();
    if (now < inspector->next_report)
        return;
    inspector->next_report = now + REPORT_INTERVAL_SECONDS;
    uint32_t own = rank_states_quiet_ms(inspector->parts);
    struct message message = {.type = MESSAGE_ALL_BLOCKED, .quiet_ms = MIN(quiet_ms, own)};
    if (message.quiet_ms > 0)
        channel_send(&inspector->parts->node->parent, &message);
}

static void on_wait(void *arg)
{
    report_all_blocked(arg, UINT32_MAX);
}

static void report_long_fence(struct inspector *inspector, uint32_t waited_ms)
{
    if (loop_now() < inspector->next_fence_report)
        return;
    inspector->next_fence_report = loop_now() + REPORT_INTERVAL_SECONDS;
    channel_send(&inspector->parts->node->parent,
                 &(struct message){.type = MESSAGE_LONG_FENCE, .quiet_ms = waited_ms});
}

/* A rank may have good reason to wait for hours, so the wait is reported each time it doubles. */
static void check_fences(void *arg)
{
    struct inspector *inspector = arg;
    uint32_t earlier = inspector->checks_in_fence;
    bool waits = rank_states_any_in_fence(inspector->parts);
    inspector->checks_in_fence = waits ? earlier + 1 : 0;
    if (waits && earlier > 0 && powerof2(earlier))
        report_long_fence(inspector, (uint32_t)MIN(earlier * FENCE_CHECK_SECONDS * 1e3, INT32_MAX));
    loop_after(inspector->fence_check, FENCE_CHECK_SECONDS);
}

static void on_stacks(void *arg, const struct census *stacks)
{
    const struct inspector *inspector = arg;
    census_reduce_add_own(inspector->census_reduce, CENSUS_STACKS, stacks);
}

static void answer(void *arg, enum census_part part, struct census *census)
{
    const struct inspector *inspector = arg;
    struct buffer packed = {0};
    census_pack(&packed, census);
    channel_send(&inspector->parts->node->parent,
                 &(struct message){.type = MESSAGE_CENSUS,
                                   .census = {inspector->id, part, buffer_bytes(&packed)}});
    buffer_free(&packed);
}

struct inspector *inspector_create(const struct ranks_context *parts, const struct ranks *ranks,
                                   struct children *children)
{
    struct inspector *inspector = memory_zeroed(1, sizeof *inspector);
    *inspector = (struct inspector){.parts = parts, .ranks = ranks, .children = children};
    inspector->stacks = stacks_create(parts->node, on_stacks, inspector);
    inspector->crashes = crashes_create(parts->node, ranks);
    inspector->fence_check = loop_timer(parts->node->loop, check_fences, inspector);
    loop_after(inspector->fence_check, FENCE_CHECK_SECONDS);
    pmi_service_watch_waits(parts->pmi, on_wait, inspector);
    return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
    if (!inspector)
        return;
    census_reduce_destroy(inspector->census_reduce);
    stacks_destroy(inspector->stacks);
    crashes_destroy(inspector->crashes);
    loop_forget(&inspector->fence_check);
    free(inspector);
}

static void cancel(struct inspector *inspector)
{
    stacks_cancel(inspector->stacks);
    census_reduce_destroy(inspector->census_reduce);
    inspector->census_reduce = NULL;
}

void inspector_begin(struct inspector *inspector, struct census_request request)
{
    struct node *node = inspector->parts->node;
    cancel(inspector);
    inspector->id = request.id;
    struct census_reduce_context context = {node->loop, inspector->children, &node->job_table,
                                            answer, inspector};
    inspector->census_reduce = census_reduce_begin(&context, request);

    struct census own = {0};
    size_t count;
    struct stack_target *targets =
        rank_states_take(inspector->parts, inspector->ranks, &own, &count);
    census_reduce_add_own(inspector->census_reduce, CENSUS_STATES, &own);
    census_free(&own);
    if (request.ms[CENSUS_STACKS] > 0)
        stacks_collect(inspector->stacks, targets, count,
                       request.ms[CENSUS_STACKS] / 1e3 * TRACING_SHARE);
    else
        free(targets);
}

void inspector_stop(struct inspector *inspector)
{
    cancel(inspector);
    event_del(inspector->fence_check);
}

void inspector_release_crashes(struct inspector *inspector)
{
    crashes_stop(inspector->crashes);
}

int inspector_receive(struct inspector *inspector, uint32_t child, const struct message *message,
                      struct error *err)
{
    if (message->type == MESSAGE_CENSUS)
        return census_reduce_add_answer(inspector->census_reduce, child, message, err);
    if (message->type == MESSAGE_LONG_FENCE)
        report_long_fence(inspector, message->quiet_ms);
    else
        report_all_blocked(inspector, message->quiet_ms);
    return 0;
}

void inspector_reaped(struct inspector *inspector, pid_t pid)
{
    stacks_reaped(inspector->stacks, pid);
    crashes_reaped(inspector->crashes, pid);
}
