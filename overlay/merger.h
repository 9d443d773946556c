/* merger: the filter on a proxy's channel to its parent. It merges like messages of this node and
 * of all those below it, so that the parent gets about as many from a subtree as from one node, and
 * it holds back details that nobody has asked for. */
#pragma once

#include "control/channel.h"

/* A merger borrows all of these. */
struct merger_context {
    struct event_base *loop;
    struct channel *parent;
    const struct job_table *job_table;
    const struct idset *subtree; /* this node and those below it */
};

struct merger;

/* From now on it sees all that is sent to the parent. Close that channel before destroying it. */
struct merger *merger_create(const struct merger_context *context);
void merger_destroy(struct merger *merger);

/* From now on a milestone does not wait for the whole branch, but only for a moment. */
void merger_send_progress(struct merger *merger);

/* For a debugger that has attached: sends the first job's process ids, now and as they come. */
void merger_send_pids(struct merger *merger);

void merger_subtree_shrank(struct merger *merger);
