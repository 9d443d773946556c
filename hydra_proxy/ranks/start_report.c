#include "hydra_proxy/ranks/start_report.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/limits.h"

#include <stdlib.h>
#include <sys/param.h>

#define DELAY_SECONDS 0.05

struct start_report {
    struct node *node;
    struct event *delay;
    bool stopped;
    bool sent_up;
    bool sent_started;
    uint32_t started; /* ranks of the first job */
    uint32_t started_and_sent;

    /* The newest ranks, which are of one job and one program. */
    uint32_t job;
    char *program;
    struct buffer pids;
};

static void send_pids(struct start_report *report)
{
    if (report->pids.len == 0)
        return;
    struct message message = {.type = MESSAGE_PIDS, .proc = {report->job, 0}};
    message.pids.program = report->program;
    message.pids.ranks = buffer_bytes(&report->pids);
    channel_send(&report->node->parent, &message);
    buffer_resize(&report->pids, 0);
}

static void send_started(struct start_report *report, const struct job_spec *first_job)
{
    struct node *node = report->node;
    struct message message = {.type = MESSAGE_MILESTONE};
    message.milestone.which = MILESTONE_STARTED;
    message.milestone.ranks = report->started - report->started_and_sent;
    report->started_and_sent = report->started;
    channel_send(&node->parent, &message);

    struct idset here = {&(struct id_range){node->id, node->id}, 1};
    report->sent_started = report->started == rankmap_count_on(&first_job->map, &here);
    if (report->sent_started)
        node_pass_milestone(node, MILESTONE_STARTED, 0);
}

static void send_progress(void *arg)
{
    struct start_report *report = arg;
    if (!report->sent_up)
        node_pass_milestone(report->node, MILESTONE_UP, 0);
    report->sent_up = true;
    send_pids(report);
    const struct job_spec *first_job = job_table_job(&report->node->job_table, 0);
    if (first_job && !report->sent_started)
        send_started(report, first_job);
}

struct start_report *start_report_create(struct node *node)
{
    struct start_report *report = memory_zeroed(1, sizeof *report);
    report->node = node;
    report->delay = loop_timer(node->loop, send_progress, report);
    loop_after(report->delay, DELAY_SECONDS);
    return report;
}

void start_report_destroy(struct start_report *report)
{
    if (!report)
        return;
    loop_forget(&report->delay);
    free(report->program);
    buffer_free(&report->pids);
    free(report);
}

void start_report_add_rank(struct start_report *report, struct proc proc, pid_t pid,
                           const char *program)
{
    if (report->pids.len > 0 && (proc.job != report->job || !text_equal(program, report->program)))
        send_pids(report);
    if (report->pids.len == 0) {
        report->job = proc.job;
        text_replace(&report->program, program);
    }
    pack_u32(&report->pids, proc.rank);
    pack_u32(&report->pids, (uint32_t)pid);
    report->started += proc.job == 0;
}

void start_report_publish(struct start_report *report, const struct job_spec *spec)
{
    if (spec->reported || spec->held)
        send_progress(report);
    else if (!report->stopped && !evtimer_pending(report->delay, NULL))
        loop_after(report->delay, DELAY_SECONDS);
}

void start_report_stop(struct start_report *report)
{
    report->stopped = true;
    event_del(report->delay);
}

void start_report_place(const struct start_report *report, struct proc proc, const char *cpus,
                        const char *gpus)
{
    char *ours = cpus ? NULL : limits_list_cpus();
    struct message message = {.type = MESSAGE_PLACED, .proc = proc};
    message.placed.cpus = cpus ? cpus : ours;
    message.placed.gpus = gpus;
    channel_send(&report->node->parent, &message);
    free(ours);
}

static struct duration duration_of(struct timeval time)
{
    return (struct duration){(uint32_t)MIN(time.tv_sec, UINT32_MAX), (uint32_t)time.tv_usec};
}

void start_report_usage(const struct start_report *report, struct proc proc,
                        const struct rusage *usage)
{
    struct message message = {.type = MESSAGE_USAGE, .proc = proc};
    message.usage.user = duration_of(usage->ru_utime);
    message.usage.system = duration_of(usage->ru_stime);
    message.usage.peak_kib = (uint32_t)MIN(usage->ru_maxrss, UINT32_MAX);
    channel_send(&report->node->parent, &message);
}
