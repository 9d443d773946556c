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
    bool said_up;
    bool stopped;

    /* Ranks of one job and one program that mpiexec has yet to hear of. */
    uint32_t job;
    char *program;
    struct buffer ranks;
};

static void send_news(void *arg)
{
    struct bulletin *bulletin = arg;
    struct node *node = bulletin->node;
    if (!bulletin->said_up)
        channel_send(&node->parent,
                     &(struct message){.type = MESSAGE_NODE_UP, .node.id = node->id});
    bulletin->said_up = true;
    if (bulletin->ranks.len == 0)
        return;
    struct message message = {.type = MESSAGE_RANKS_STARTED, .proc = {bulletin->job, 0}};
    message.started.program = bulletin->program;
    message.started.ranks = buffer_bytes(&bulletin->ranks);
    channel_send(&node->parent, &message);
    buffer_resize(&bulletin->ranks, 0);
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
    buffer_free(&bulletin->ranks);
    free(bulletin);
}

void bulletin_add_rank(struct bulletin *bulletin, struct proc proc, pid_t pid, const char *program)
{
    if (bulletin->ranks.len > 0 &&
        (proc.job != bulletin->job || !text_equal(program, bulletin->program)))
        send_news(bulletin);
    if (bulletin->ranks.len == 0) {
        bulletin->job = proc.job;
        text_replace(&bulletin->program, program);
    }
    pack_u32(&bulletin->ranks, proc.rank);
    pack_u32(&bulletin->ranks, (uint32_t)pid);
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
