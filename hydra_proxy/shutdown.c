#include "hydra_proxy/shutdown.h"

#include "hydra_proxy/ranks/rank_profile.h"

#include <signal.h>

#define LEFTOVER_POLL_SECONDS 0.05

static bool node_is_clean(struct proxy *proxy)
{
    bool ranks_may_live = proxy->orphans.how != ENDING_KILL && ranks_running(proxy->ranks) > 0;
    if (ranks_may_live)
        return false;
    if (!orphans_hold_output(&proxy->orphans) && children_all_closed(proxy->children) &&
        orphans_settle(&proxy->orphans))
        return true;
    loop_after(proxy->poll, LEFTOVER_POLL_SECONDS);
    return false;
}

/* The only function that moves the proxy from one phase of its shutdown to the next. */
void shutdown_advance(void *arg)
{
    struct proxy *proxy = arg;
    if (proxy->phase == PHASE_ENDING && node_is_clean(proxy)) {
        output_close_pipes(proxy->parts.output);
        rank_profile_send(&proxy->node);
        scratch_remove(&proxy->node.scratch);
        proxy->phase = PHASE_DRAINING;
    }
    if (proxy->phase == PHASE_DRAINING &&
        (proxy->parent_lost || output_is_all_sent(proxy->parts.output))) {
        channel_send(&proxy->node.parent, &(struct message){.type = MESSAGE_DONE});
        proxy->phase = PHASE_DONE;
    }
    if (proxy->phase == PHASE_DONE &&
        (proxy->parent_lost || connection_backlog(proxy->node.parent.connection) == 0))
        event_base_loopbreak(proxy->node.loop);
}

void shutdown_advance_soon(void *arg)
{
    struct proxy *proxy = arg;
    if (proxy->phase >= PHASE_ENDING)
        loop_soon(proxy->poll);
}

void shutdown_begin(struct proxy *proxy, enum ending how, int signal)
{
    if (how <= proxy->orphans.how || proxy->phase > PHASE_ENDING)
        return;
    proxy->phase = PHASE_ENDING;
    inspector_stop(proxy->inspector);
    ranks_stop_starting(proxy->ranks);
    bcast_copies_stop(proxy->parts.bcast);
    if (how >= ENDING_SIGNAL)
        output_stop_holding_lines(proxy->parts.output);
    orphans_begin(&proxy->orphans, how, signal, proxy->ranks);
    proxy_pass_on_signal(proxy, how == ENDING_SIGNAL ? signal : SIGKILL);
    if (how == ENDING_SIGNAL) /* a stopped rank could not act on it */
        ranks_signal(proxy->ranks, SIGCONT);
    /* Only now, or one might die of its crash and be named as the cause, with no stack. */
    inspector_release_crashes(proxy->inspector);
    shutdown_advance_soon(proxy);
}

/* With no parent to report to, it only remains to kill everything. */
void shutdown_without_parent(struct proxy *proxy, const char *why)
{
    if (proxy->parent_lost)
        return;
    proxy->parent_lost = true;
    error_set(&proxy->why_parent_lost, "%s", why);
    heartbeat_destroy(proxy->heartbeat);
    proxy->heartbeat = NULL;
    channel_close(&proxy->node.parent);
    if (proxy->phase == PHASE_UNCONFIGURED) {
        proxy->phase = PHASE_DONE;
    } else {
        children_broadcast(proxy->children,
                           &(struct message){.type = MESSAGE_END, .end.how = ENDING_KILL});
        children_give_credit(proxy->children);
        shutdown_begin(proxy, ENDING_KILL, 0);
    }
    shutdown_advance_soon(proxy);
}
