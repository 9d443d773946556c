/* node: what all parts of a proxy share. proxy.c owns it. */
#pragma once

#include "control/channel.h"
#include "job/roster.h"
#include "process/start.h"

struct node {
    struct event_base *loop;
    struct starter starter;
    struct channel parent;
    uint32_t id;
    char *name;
    bool other_user; /* we were logged in as user@host */
    struct roster roster;
    struct nodeset reach; /* this node and those below it */
};

/* Ends the job with STATUS, for a reason that lies with PROC. */
static inline void node_report_failure(struct node *node, struct proc proc, uint32_t status,
                                       const char *why)
{
    struct message message = {.type = MESSAGE_RANK_FAILED, .proc = proc, .failure = {status, why}};
    channel_send(&node->parent, &message);
}
