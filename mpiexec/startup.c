#include "mpiexec/startup.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/node_runs.h"
#include "mpiexec/launch.h"
#include "mpiexec/mpir.h"
#include "mpiexec/run.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PROGRESS_ASK_SECONDS 1.5 /* early, so that the first line has the answers */
#define PROGRESS_AFTER_SECONDS 2.0
#define PROGRESS_EVERY_SECONDS 0.25
#define DEBUGGER_POLL_SECONDS 0.5

enum {
    NAMES_SHOWN = 3
};

struct node_progress {
    bool passed[MILESTONE_COUNT];
};

struct startup {
    struct run *run;
    struct node_progress *nodes;
    uint32_t node_count; /* that the first job may use */
    uint32_t nodes_passed[MILESTONE_COUNT];
    uint32_t ranks_started;
    uint32_t pids_known;
    struct event *ask_for_progress;
    struct event *show_progress;
    struct event *look_for_debugger;
};

/* Under a scheduler no proxy is set up, and so says that it is up, until all have checked in. */
static bool is_up(const struct startup *startup, uint32_t node)
{
    const struct muster *muster = startup->run->muster;
    return startup->nodes[node].passed[MILESTONE_UP] ||
           (muster && muster_has_checked_in(muster, node));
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

    uint32_t awaited = 0;
    for (uint32_t node = 0; node < startup->node_count; node++) {
        bool has_started = startup->nodes[node].passed[MILESTONE_STARTED];
        bool is_late = up < startup->node_count ? !is_up(startup, node) : !has_started;
        if (is_late && awaited++ < NAMES_SHOWN)
            buffer_printf(line, "%s%s", awaited == 1 ? "; waiting for " : ", ",
                          nodes_name(&startup->run->placement->nodes, node));
    }
    if (awaited > NAMES_SHOWN)
        buffer_printf(line, " and %u more", awaited - NAMES_SHOWN);
}

static void show_progress(void *arg)
{
    struct startup *startup = arg;
    struct buffer line = {0};
    describe(startup, &line);
    if (console_show_status(startup->run->console, line.data))
        loop_after(startup->show_progress, PROGRESS_EVERY_SECONDS);
    buffer_free(&line);
}

static void ask_for_progress(void *arg)
{
    const struct startup *startup = arg;
    if (isatty(STDERR_FILENO))
        links_broadcast(startup->run->links, &(struct message){.type = MESSAGE_PROGRESS_WANTED});
}

/* A debugger that attaches only sets a variable, and then waits in MPIR_Breakpoint. */
static void look_for_debugger(void *arg)
{
    const struct startup *startup = arg;
    if (mpir_is_debugged())
        links_broadcast(startup->run->links, &(struct message){.type = MESSAGE_PIDS_WANTED});
    else
        loop_after(startup->look_for_debugger, DEBUGGER_POLL_SECONDS);
}

struct startup *startup_create(struct run *run)
{
    struct startup *startup = memory_zeroed(1, sizeof *startup);
    startup->run = run;
    startup->node_count = (uint32_t)run->placement->nodes.all.count;
    startup->nodes = memory_zeroed(startup->node_count, sizeof *startup->nodes);
    startup->ask_for_progress = loop_timer(run->loop, ask_for_progress, startup);
    startup->show_progress = loop_timer(run->loop, show_progress, startup);
    startup->look_for_debugger = loop_timer(run->loop, look_for_debugger, startup);
    if (run->request->singleton.port) /* whose rank has started us */
        return startup;
    loop_after(startup->ask_for_progress, PROGRESS_ASK_SECONDS);
    loop_after(startup->show_progress, PROGRESS_AFTER_SECONDS);
    loop_after(startup->look_for_debugger, DEBUGGER_POLL_SECONDS);
    return startup;
}

void startup_destroy(struct startup *startup)
{
    if (!startup)
        return;
    mpir_forget();
    loop_forget(&startup->ask_for_progress);
    loop_forget(&startup->show_progress);
    loop_forget(&startup->look_for_debugger);
    free(startup->nodes);
    free(startup);
}

static void end_progress(const struct startup *startup)
{
    event_del(startup->ask_for_progress);
    event_del(startup->show_progress);
    console_hide_status(startup->run->console);
}

void startup_end(struct startup *startup)
{
    end_progress(startup);
    event_del(startup->look_for_debugger);
}

static void pass(struct startup *startup, enum milestone milestone, uint32_t node, uint32_t value)
{
    struct run *run = startup->run;
    if (startup->nodes[node].passed[milestone])
        return;
    startup->nodes[node].passed[milestone] = true;
    bool is_last = ++startup->nodes_passed[milestone] == startup->node_count;
    if (milestone == MILESTONE_SURVEYED)
        launch_surveyed(run, node, value, "");
    else if (is_last && milestone == MILESTONE_UP)
        report_end_stage(run->report, STAGE_START_NODES);
    else if (is_last && milestone == MILESTONE_WIRED_UP)
        report_end_stage(run->report, STAGE_WIRE_UP);
}

/* Nodes that a spawn has added pass the milestones too, and do not count. */
void startup_add_milestone(struct startup *startup, const struct message *message)
{
    struct node_runs runs = {0};
    node_runs_unpack(message->milestone.nodes, &runs);
    for (size_t i = 0; i < runs.count; i++) {
        struct node_run nodes = runs.items[i];
        uint32_t end = MIN(nodes.first + nodes.count, startup->node_count);
        for (uint32_t node = nodes.first; node < end; node++)
            pass(startup, message->milestone.which, node, nodes.value);
    }
    node_runs_free(&runs);

    const struct job_spec *spec = roster_job(&startup->run->roster, 0);
    startup->ranks_started += message->milestone.ranks;
    if (spec && startup->ranks_started == spec->map.size) {
        report_end_stage(startup->run->report, STAGE_START_RANKS);
        end_progress(startup);
    }
}

static void publish_pids(struct startup *startup, const struct job_spec *spec)
{
    struct run *run = startup->run;
    startup_end(startup);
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
    mpir_add(spec->map.size, rank, run_host_of(run, (struct proc){0, rank}), program, pid);
    if (++startup->pids_known == spec->map.size)
        publish_pids(startup, spec);
}

int startup_add_pids(struct startup *startup, const struct message *message, struct error *err)
{
    struct unpack in = {.rest = message->pids.ranks};
    while (in.rest.len > 0) {
        struct proc proc = {message->proc.job, unpack_u32(&in)};
        uint32_t pid = unpack_at_most(&in, INT32_MAX);
        if (in.failed || !roster_has(&startup->run->roster, proc))
            return error_set(err, "a malformed 'pids' message");
        report_rank_started(startup->run->report, proc, pid);
        if (proc.job == 0)
            add_first_rank(startup, proc.rank, message->pids.program, pid);
    }
    return 0;
}
