#include "hydra_proxy/bulletin.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/limits.h"

#include <stdlib.h>
#include <sys/param.h>

#define DELAY_SECONDS 0.05

struct bulletin {
    struct node *node;
    struct event *delay;
    bool stopped;
    bool said_up;
    bool said_started;
    uint32_t started; /* ranks of the first job */
    uint32_t started_and_said;

    /* The newest ranks, which are of one job and one program. */
    uint32_t job;
    char *program;
    struct buffer pids;
};

static void send_pids(struct bulletin *bulletin)
{
    if (bulletin->pids.len == 0)
        return;
    struct message message = {.type = MESSAGE_PIDS, .proc = {bulletin->job, 0}};
    message.pids.program = bulletin->program;
    message.pids.ranks = buffer_bytes(&bulletin->pids);
    channel_send(&bulletin->node->parent, &message);
    buffer_resize(&bulletin->pids, 0);
}

static void say_started(struct bulletin *bulletin, const struct job_spec *first_job)
{
    struct node *node = bulletin->node;
    struct message message = {.type = MESSAGE_MILESTONE};
    message.milestone.which = MILESTONE_STARTED;
    message.milestone.ranks = bulletin->started - bulletin->started_and_said;
    bulletin->started_and_said = bulletin->started;
    channel_send(&node->parent, &message);

    struct nodeset here = {&(struct node_range){node->id, node->id + 1}, 1};
    bulletin->said_started = bulletin->started == rankmap_count_on(&first_job->map, &here);
    if (bulletin->said_started)
        node_pass_milestone(node, MILESTONE_STARTED, 0);
}

static void send_news(void *arg)
{
    struct bulletin *bulletin = arg;
    if (!bulletin->said_up)
        node_pass_milestone(bulletin->node, MILESTONE_UP, 0);
    bulletin->said_up = true;
    send_pids(bulletin);
    const struct job_spec *first_job = roster_job(&bulletin->node->roster, 0);
    if (first_job && !bulletin->said_started)
        say_started(bulletin, first_job);
}

struct bulletin *bulletin_create(struct node *node)
{
    struct bulletin *bulletin = memory_zeroed(1, sizeof *bulletin);
    bulletin->node = node;
    bulletin->delay = loop_timer(node->loop, send_news, bulletin);
    loop_after(bulletin->delay, DELAY_SECONDS);
    return bulletin;
}

void bulletin_destroy(struct bulletin *bulletin)
{
    if (!bulletin)
        return;
    loop_forget(&bulletin->delay);
    free(bulletin->program);
    buffer_free(&bulletin->pids);
    free(bulletin);
}

void bulletin_add_rank(struct bulletin *bulletin, struct proc proc, pid_t pid, const char *program)
{
    if (bulletin->pids.len > 0 &&
        (proc.job != bulletin->job || !text_equal(program, bulletin->program)))
        send_pids(bulletin);
    if (bulletin->pids.len == 0) {
        bulletin->job = proc.job;
        text_replace(&bulletin->program, program);
    }
    pack_u32(&bulletin->pids, proc.rank);
    pack_u32(&bulletin->pids, (uint32_t)pid);
    bulletin->started += proc.job == 0;
}

void bulletin_publish(struct bulletin *bulletin, const struct job_spec *spec)
{
    if (spec->reported || spec->held)
        send_news(bulletin);
    else if (!bulletin->stopped && !evtimer_pending(bulletin->delay, NULL))
        loop_after(bulletin->delay, DELAY_SECONDS);
}

void bulletin_stop(struct bulletin *bulletin)
{
    bulletin->stopped = true;
    event_del(bulletin->delay);
}

void bulletin_place(const struct bulletin *bulletin, struct proc proc, const char *cpus,
                    const char *gpus)
{
    char *ours = cpus ? NULL : limits_list_cpus();
    struct message message = {.type = MESSAGE_PLACED, .proc = proc};
    message.placed.cpus = cpus ? cpus : ours;
    message.placed.gpus = gpus;
    channel_send(&bulletin->node->parent, &message);
    free(ours);
}

static struct duration duration_of(struct timeval time)
{
    return (struct duration){(uint32_t)MIN(time.tv_sec, UINT32_MAX), (uint32_t)time.tv_usec};
}

void bulletin_usage(const struct bulletin *bulletin, struct proc proc, const struct rusage *usage)
{
    struct message message = {.type = MESSAGE_USAGE, .proc = proc};
    message.usage.user = duration_of(usage->ru_utime);
    message.usage.system = duration_of(usage->ru_stime);
    message.usage.peak_kib = (uint32_t)MIN(usage->ru_maxrss, UINT32_MAX);
    channel_send(&bulletin->node->parent, &message);
}
