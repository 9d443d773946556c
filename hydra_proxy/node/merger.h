/* merger: the filter on the channel to the parent. It merges what this node and all those below it
 * say alike, so that the parent hears about as much from a branch as from one node, and it keeps
 * back details that nobody has asked for. */
#pragma once

#include "hydra_proxy/node/node.h"

struct merger;

/* From now on it sees all that is sent to NODE's parent. Close that channel before destroying it.
 */
struct merger *merger_create(struct node *node);
void merger_destroy(struct merger *merger);

/* From now on a milestone does not wait for the whole branch, but only for a moment. */
void merger_send_progress(struct merger *merger);

/* For a debugger that has attached: sends the process ids of the first job, now and as they come.
 */
void merger_send_pids(struct merger *merger);

void merger_reach_shrank(struct merger *merger);
