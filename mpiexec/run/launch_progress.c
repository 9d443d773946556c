#include "mpiexec/run/launch_progress.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/node_runs.h"
#include "mpiexec/diagnosis/mpir.h"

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

struct launch_progress {
    struct run *run;
    struct start_job *jobs;
    struct node_progress *nodes;
    uint32_t node_count; /* that the first job may use */
    uint32_t nodes_passed[MILESTONE_COUNT];
    uint32_t ranks_started;
    uint32_t pids_known;
    struct event *ask_for_progress;
    struct event *show_progress;
    struct event *look_for_debugger;
};

/* Under a scheduler no proxy can report that it is up until all have checked in, so a check-in
 * counts too. */
static bool is_up(const struct launch_progress *progress, uint32_t node)
{
    const struct connect_back *connect_back = progress->jobs->nodes->connect_back;
    return progress->nodes[node].passed[MILESTONE_UP] ||
           (connect_back && connect_back_has_checked_in(connect_back, node));
}

static void describe(const struct launch_progress *progress, struct buffer *line)
{
    const struct job_spec *spec = job_table_job(&progress->run->job_table, 0);
    uint32_t up = 0;
    for (uint32_t node = 0; node < progress->node_count; node++)
        up += is_up(progress, node);
    buffer_printf(line, "mpiexec: %u/%u nodes up, %u", up, progress->node_count,
                  progress->ranks_started);
    if (spec)
        buffer_printf(line, "/%u", spec->map.size);
    buffer_printf(line, " ranks started");

    uint32_t awaited = 0;
    for (uint32_t node = 0; node < progress->node_count; node++) {
        bool has_started = progress->nodes[node].passed[MILESTONE_STARTED];
        bool is_late = up < progress->node_count ? !is_up(progress, node) : !has_started;
        if (is_late && awaited++ < NAMES_SHOWN)
            buffer_printf(line, "%s%s", awaited == 1 ? "; waiting for " : ", ",
                          nodes_name(&progress->run->placement->nodes, node));
    }
    if (awaited > NAMES_SHOWN)
        buffer_printf(line, " and %u more", awaited - NAMES_SHOWN);
}

static void show_progress(void *arg)
{
    struct launch_progress *progress = arg;
    struct buffer line = {0};
    describe(progress, &line);
    if (console_show_status(progress->run->console, line.data))
        loop_after(progress->show_progress, PROGRESS_EVERY_SECONDS);
    buffer_free(&line);
}

static void ask_for_progress(void *arg)
{
    const struct launch_progress *progress = arg;
    if (isatty(STDERR_FILENO))
        children_broadcast(progress->run->children,
                           &(struct message){.type = MESSAGE_PROGRESS_WANTED});
}

/* A debugger that attaches only sets a variable, and then waits in MPIR_Breakpoint. */
static void look_for_debugger(void *arg)
{
    const struct launch_progress *progress = arg;
    if (mpir_is_debugged())
        children_broadcast(progress->run->children, &(struct message){.type = MESSAGE_PIDS_WANTED});
    else
        loop_after(progress->look_for_debugger, DEBUGGER_POLL_SECONDS);
}

struct launch_progress *launch_progress_create(struct run *run, struct start_job *jobs)
{
    struct launch_progress *progress = memory_zeroed(1, sizeof *progress);
    progress->run = run;
    progress->jobs = jobs;
    progress->node_count = (uint32_t)run->placement->nodes.all.count;
    progress->nodes = memory_zeroed(progress->node_count, sizeof *progress->nodes);
    progress->ask_for_progress = loop_timer(run->loop, ask_for_progress, progress);
    progress->show_progress = loop_timer(run->loop, show_progress, progress);
    progress->look_for_debugger = loop_timer(run->loop, look_for_debugger, progress);
    if (run->config->singleton.port) /* whose rank has started us */
        return progress;
    loop_after(progress->ask_for_progress, PROGRESS_ASK_SECONDS);
    loop_after(progress->show_progress, PROGRESS_AFTER_SECONDS);
    loop_after(progress->look_for_debugger, DEBUGGER_POLL_SECONDS);
    return progress;
}

void launch_progress_destroy(struct launch_progress *progress)
{
    if (!progress)
        return;
    mpir_forget();
    loop_forget(&progress->ask_for_progress);
    loop_forget(&progress->show_progress);
    loop_forget(&progress->look_for_debugger);
    free(progress->nodes);
    free(progress);
}

static void end_progress(const struct launch_progress *progress)
{
    event_del(progress->ask_for_progress);
    event_del(progress->show_progress);
    console_hide_status(progress->run->console);
}

void launch_progress_end(struct launch_progress *progress)
{
    end_progress(progress);
    event_del(progress->look_for_debugger);
}

static void pass(struct launch_progress *progress, enum milestone milestone, uint32_t node,
                 uint32_t value)
{
    struct run *run = progress->run;
    if (progress->nodes[node].passed[milestone])
        return;
    progress->nodes[node].passed[milestone] = true;
    bool is_last = ++progress->nodes_passed[milestone] == progress->node_count;
    if (milestone == MILESTONE_SLOTS_COUNTED)
        start_job_add_slots(progress->jobs, node, value, "");
    else if (is_last && milestone == MILESTONE_UP)
        report_end_stage(run->report, STAGE_START_NODES);
    else if (is_last && milestone == MILESTONE_WIRED_UP)
        report_end_stage(run->report, STAGE_WIRE_UP);
}

/* Nodes that a spawn has added pass the milestones too, and do not count. */
void launch_progress_add_milestone(struct launch_progress *progress, const struct message *message)
{
    struct node_runs runs = {0};
    node_runs_unpack(message->milestone.nodes, &runs);
    for (size_t i = 0; i < runs.count; i++) {
        struct node_run nodes = runs.items[i];
        uint32_t end = MIN(nodes.first + nodes.count, progress->node_count);
        for (uint32_t node = nodes.first; node < end; node++)
            pass(progress, message->milestone.which, node, nodes.value);
    }
    node_runs_free(&runs);

    const struct job_spec *spec = job_table_job(&progress->run->job_table, 0);
    progress->ranks_started += message->milestone.ranks;
    if (spec && progress->ranks_started == spec->map.size) {
        report_end_stage(progress->run->report, STAGE_START_RANKS);
        end_progress(progress);
    }
}

static void publish_pids(struct launch_progress *progress, const struct job_spec *spec)
{
    struct run *run = progress->run;
    launch_progress_end(progress);
    if (!run_is_active(run))
        return;
    if (mpir_is_debugged())
        children_warn_of_stop(run->children);
    mpir_publish(spec->map.size);
    if (spec->held)
        children_broadcast(run->children,
                           &(struct message){.type = MESSAGE_SIGNAL, .signal = SIGCONT});
}

static void add_first_rank(struct launch_progress *progress, uint32_t rank, const char *program,
                           uint32_t pid)
{
    const struct run *run = progress->run;
    const struct job_spec *spec = job_table_job(&run->job_table, 0);
    mpir_add(spec->map.size, rank, run_host_of(run, (struct proc){0, rank}), program, pid);
    if (++progress->pids_known == spec->map.size)
        publish_pids(progress, spec);
}

int launch_progress_add_pids(struct launch_progress *progress, const struct message *message,
                             struct error *err)
{
    struct unpack in = {.rest = message->pids.ranks};
    while (in.rest.len > 0) {
        struct proc proc = {message->proc.job, unpack_u32(&in)};
        uint32_t pid = unpack_at_most(&in, INT32_MAX);
        if (in.failed || !job_table_has(&progress->run->job_table, proc))
            return error_set(err, "a malformed 'pids' message");
        report_rank_started(progress->run->report, proc, pid);
        if (proc.job == 0)
            add_first_rank(progress, proc.rank, message->pids.program, pid);
    }
    return 0;
}
