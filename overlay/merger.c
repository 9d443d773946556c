#include "overlay/merger.h"

#include "base/memory.h"
#include "control/node_runs.h"
#include "control/replay_log.h"
#include "overlay/exit_merger.h"

#include <stdlib.h>

#define PROGRESS_SECONDS 0.1

struct tally {
    int64_t passed; /* nodes in the subtree */
    /* What the parent has yet to hear of. */
    struct node_runs nodes;
    uint32_t ranks;
};

struct last_sent {
    bool exists;
    struct proc about;
};

struct merger {
    struct merger_context context;
    struct exit_merger *exits;
    struct tally tallies[MILESTONE_COUNT];
    bool progress_wanted;
    struct event *progress;
    bool pids_wanted;
    struct replay_log kept_pids;
    struct message *spawns; /* one for each job that has yet to start some rank in the subtree */
    size_t spawn_count;
    struct last_sent last_sent[MESSAGE_TYPE_COUNT];
    bool has_warned[WARNING_KIND_COUNT];
};

static void send_tally(struct merger *merger, enum milestone milestone)
{
    struct tally *tally = &merger->tallies[milestone];
    if (tally->nodes.count == 0 && tally->ranks == 0)
        return;
    struct buffer packed = {0};
    node_runs_join(&tally->nodes);
    node_runs_pack(&packed, &tally->nodes);
    struct message message = {.type = MESSAGE_MILESTONE,
                              .milestone = {milestone, tally->ranks, buffer_bytes(&packed)}};
    channel_send_unfiltered(merger->context.parent, &message);
    buffer_free(&packed);
    node_runs_free(&tally->nodes);
    tally->ranks = 0;
}

static void send_all_tallies(void *arg)
{
    for (enum milestone milestone = 0; milestone < MILESTONE_COUNT; milestone++)
        send_tally(arg, milestone);
}

static void send_when_due(struct merger *merger, enum milestone milestone)
{
    if (merger->tallies[milestone].passed >= idset_size(merger->context.subtree))
        send_tally(merger, milestone);
    else if (merger->progress_wanted && !evtimer_pending(merger->progress, NULL))
        loop_after(merger->progress, PROGRESS_SECONDS);
}

static void add_milestone(struct merger *merger, const struct message *message)
{
    struct tally *tally = &merger->tallies[message->milestone.which];
    tally->passed += node_runs_unpack(message->milestone.nodes, &tally->nodes);
    tally->ranks += message->milestone.ranks;
    send_when_due(merger, message->milestone.which);
}

/* A job that is retired before it has started has failed, and nobody waits for it. */
static void send_started_spawns(struct merger *merger)
{
    const struct merger_context *context = &merger->context;
    size_t kept = 0;
    for (size_t i = 0; i < merger->spawn_count; i++) {
        const struct message *spawn = &merger->spawns[i];
        const struct rankmap *map = job_table_map(context->job_table, spawn->proc.job);
        if (spawn->started_count >= rankmap_count_on(map, context->subtree))
            channel_send_unfiltered(context->parent, spawn);
        else if (!job_table_is_retired(context->job_table, spawn->proc.job))
            merger->spawns[kept++] = *spawn;
    }
    merger->spawn_count = kept;
}

static void add_spawn(struct merger *merger, const struct message *message)
{
    size_t i = 0;
    while (i < merger->spawn_count && merger->spawns[i].proc.job != message->proc.job)
        i++;
    if (i < merger->spawn_count) {
        merger->spawns[i].started_count += message->started_count;
    } else {
        merger->spawns = memory_grow(merger->spawns, merger->spawn_count, sizeof *message);
        merger->spawns[merger->spawn_count++] = *message;
    }
    send_started_spawns(merger);
}

/* A debugger that attaches later is told only of the first job. */
static void add_pids(struct merger *merger, const struct message *message)
{
    const struct job_spec *spec = job_table_job(merger->context.job_table, message->proc.job);
    bool is_first_job = message->proc.job == 0;
    if (spec->reported || spec->held || (is_first_job && merger->pids_wanted))
        channel_send_unfiltered(merger->context.parent, message);
    else if (is_first_job)
        replay_log_add(&merger->kept_pids, message);
}

/* All nodes tend to say these, and mpiexec acts on the first alone. */
static bool is_repeat(struct merger *merger, const struct message *message)
{
    enum message_type type = message->type;
    if (type == MESSAGE_WARNING) {
        bool has_warned = merger->has_warned[message->node.warning];
        merger->has_warned[message->node.warning] = true;
        return has_warned;
    }
    if (type != MESSAGE_SLOT_QUERY_FAILED && type != MESSAGE_RANK_FAILED &&
        type != MESSAGE_DISCONNECTED && type != MESSAGE_FENCE_BROKEN &&
        type != MESSAGE_NODE_SIGNALLED && type != MESSAGE_BCAST_FAILED)
        return false;
    struct proc about = message->proc;
    if (type == MESSAGE_RANK_FAILED || type == MESSAGE_DISCONNECTED) /* one for a job will do */
        about.rank = RANK_ALL;
    struct last_sent last = merger->last_sent[type];
    merger->last_sent[type] = (struct last_sent){true, about};
    return last.exists && proc_equal(last.about, about);
}

static void filter(void *arg, const struct message *message)
{
    struct merger *merger = arg;
    if (message->type == MESSAGE_MILESTONE) {
        add_milestone(merger, message);
    } else if (message->type == MESSAGE_SPAWN_STARTED) {
        add_spawn(merger, message);
    } else if (message->type == MESSAGE_PIDS) {
        add_pids(merger, message);
    } else if (message->type == MESSAGE_RANK_ENDED) {
        exit_merger_add(merger->exits, message);
    } else if (!is_repeat(merger, message)) {
        /* Fences and verdicts rely on hearing of an exit before anything that came after it. */
        if (message->type != MESSAGE_OUTPUT)
            exit_merger_flush(merger->exits);
        channel_send_unfiltered(merger->context.parent, message);
    }
}

struct merger *merger_create(const struct merger_context *context)
{
    struct merger *merger = memory_zeroed(1, sizeof *merger);
    merger->context = *context;
    merger->exits = exit_merger_create(context);
    merger->progress = loop_timer(context->loop, send_all_tallies, merger);
    channel_set_filter(context->parent, filter, merger);
    return merger;
}

void merger_destroy(struct merger *merger)
{
    if (!merger)
        return;
    exit_merger_destroy(merger->exits);
    for (enum milestone milestone = 0; milestone < MILESTONE_COUNT; milestone++)
        node_runs_free(&merger->tallies[milestone].nodes);
    replay_log_free(&merger->kept_pids);
    free(merger->spawns);
    loop_forget(&merger->progress);
    free(merger);
}

void merger_send_progress(struct merger *merger)
{
    merger->progress_wanted = true;
    send_all_tallies(merger);
}

void merger_send_pids(struct merger *merger)
{
    merger->pids_wanted = true;
    for (size_t i = 0; i < merger->kept_pids.count; i++) {
        struct message message = replay_log_at(&merger->kept_pids, i);
        add_pids(merger, &message);
    }
    replay_log_free(&merger->kept_pids);
}

void merger_subtree_shrank(struct merger *merger)
{
    send_started_spawns(merger);
    exit_merger_subtree_shrank(merger->exits);
    for (enum milestone milestone = 0; milestone < MILESTONE_COUNT; milestone++)
        send_when_due(merger, milestone);
}
