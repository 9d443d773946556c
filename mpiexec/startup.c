#include "mpiexec/startup.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/mpir.h"
#include "mpiexec/run.h"

#include <signal.h>
#include <stdlib.h>

#define PROGRESS_AFTER_SECONDS 2.0
#define PROGRESS_EVERY_SECONDS 0.25

enum {
    NAMES_SHOWN = 3
};

struct node_progress {
    bool up;
    uint32_t started;
};

struct startup {
    struct run *run;
    struct node_progress *nodes;
    uint32_t node_count; /* that the first job may use */
    uint32_t nodes_up;
    uint32_t nodes_wired_up;
    uint32_t nodes_with_ranks; /* counted as those start */
    uint32_t ranks_started;
    struct event *timer;
};

/* Under a scheduler no proxy is set up, and so says that it is up, until all have checked in. */
static bool is_up(const struct startup *startup, uint32_t node)
{
    const struct muster *muster = startup->run->muster;
    return startup->nodes[node].up || (muster && muster_has_checked_in(muster, node));
}

/* The ranks that each node has yet to start; before the job is placed, one each. */
static uint32_t *count_unstarted(const struct startup *startup, const struct job_spec *spec)
{
    uint32_t *counts = memory_zeroed(startup->node_count, sizeof *counts);
    for (size_t i = 0; spec && i < spec->map.block_count; i++) {
        const struct rank_block *block = &spec->map.blocks[i];
        for (uint32_t k = 0; k < block->node_count; k++)
            counts[block->first_node + k] += block->ranks_each;
    }
    for (uint32_t node = 0; node < startup->node_count; node++)
        counts[node] = spec ? counts[node] - startup->nodes[node].started : 1;
    return counts;
}

static void describe(const struct startup *startup, struct buffer *line)
{
    const struct job_spec *spec = roster_job(&startup->run->roster, 0);
    uint32_t up = 0;
    for (uint32_t node = 0; node < startup->node_count; node++)
        up += is_up(startup, node);
    buffer_printf(line, "mpiexec: %u/%u nodes up, %u", up, startup->node_count,
                  startup->ranks_started);
    if (spec)
        buffer_printf(line, "/%u", spec->map.size);
    buffer_printf(line, " ranks started");

    uint32_t *unstarted = count_unstarted(startup, spec);
    uint32_t awaited = 0;
    for (uint32_t node = 0; node < startup->node_count; node++) {
        bool is_late = up < startup->node_count ? !is_up(startup, node) : unstarted[node] > 0;
        if (is_late && awaited++ < NAMES_SHOWN)
            buffer_printf(line, "%s%s", awaited == 1 ? "; waiting for " : ", ",
                          nodes_name(&startup->run->placement->nodes, node));
    }
    if (awaited > NAMES_SHOWN)
        buffer_printf(line, " and %u more", awaited - NAMES_SHOWN);
    free(unstarted);
}

static void show_progress(void *arg)
{
    struct startup *startup = arg;
    struct buffer line = {0};
    describe(startup, &line);
    if (console_show_status(startup->run->console, line.data))
        loop_after(startup->timer, PROGRESS_EVERY_SECONDS);
    buffer_free(&line);
}

struct startup *startup_create(struct run *run)
{
    struct startup *startup = memory_zeroed(1, sizeof *startup);
    startup->run = run;
    startup->node_count = (uint32_t)run->placement->nodes.all.count;
    startup->nodes = memory_zeroed(startup->node_count, sizeof *startup->nodes);
    startup->timer = loop_timer(run->loop, show_progress, startup);
    if (!run->request->singleton.port) /* whose rank has started us */
        loop_after(startup->timer, PROGRESS_AFTER_SECONDS);
    return startup;
}

void startup_destroy(struct startup *startup)
{
    if (!startup)
        return;
    mpir_forget();
    loop_forget(&startup->timer);
    free(startup->nodes);
    free(startup);
}

void startup_end(struct startup *startup)
{
    event_del(startup->timer);
    console_hide_status(startup->run->console);
}

void startup_node_up(struct startup *startup, uint32_t node)
{
    if (node >= startup->node_count || startup->nodes[node].up)
        return;
    startup->nodes[node].up = true;
    if (++startup->nodes_up == startup->node_count)
        report_end_stage(startup->run->report, STAGE_START_NODES);
}

void startup_node_wired_up(struct startup *startup, uint32_t node)
{
    if (node < startup->node_count && ++startup->nodes_wired_up == startup->nodes_with_ranks)
        report_end_stage(startup->run->report, STAGE_WIRE_UP);
}

static void complete(struct startup *startup, const struct job_spec *spec)
{
    struct run *run = startup->run;
    startup_end(startup);
    report_end_stage(run->report, STAGE_START_RANKS);
    if (run->lifecycle.state != RUN_ACTIVE)
        return;
    if (mpir_is_debugged())
        links_warn_of_stop(run->links);
    mpir_publish(spec->map.size);
    if (spec->held)
        links_broadcast(run->links, &(struct message){.type = MESSAGE_SIGNAL, .signal = SIGCONT});
}

static void add_first_rank(struct startup *startup, uint32_t rank, const char *program,
                           uint32_t pid)
{
    const struct run *run = startup->run;
    const struct job_spec *spec = roster_job(&run->roster, 0);
    uint32_t node = rankmap_node_of(&spec->map, rank);
    mpir_add(spec->map.size, rank, nodes_name(&run->placement->nodes, node), program, pid);
    startup->nodes_with_ranks += startup->nodes[node].started++ == 0;
    if (++startup->ranks_started == spec->map.size)
        complete(startup, spec);
}

int startup_ranks_started(struct startup *startup, const struct message *message, struct error *err)
{
    struct unpack in = {.rest = message->started.ranks};
    while (in.rest.len > 0) {
        struct proc proc = {message->proc.job, unpack_u32(&in)};
        uint32_t pid = unpack_at_most(&in, INT32_MAX);
        if (in.failed || !roster_has(&startup->run->roster, proc))
            return error_set(err, "a malformed 'ranks started' message");
        report_rank_started(startup->run->report, proc, pid);
        if (proc.job == 0)
            add_first_rank(startup, proc.rank, message->started.program, pid);
    }
    return 0;
}
