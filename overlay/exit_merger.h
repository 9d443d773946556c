/* exit_merger: sends ranks that end alike to the parent as one message. The first to end in some
 * way goes at once, since it may decide the verdict. Those that follow it wait for 0.1 s at most,
 * and not at all once no rank in the subtree is left. */
#pragma once

#include "overlay/merger.h"

struct exit_merger;

struct exit_merger *exit_merger_create(const struct merger_context *context);
void exit_merger_destroy(struct exit_merger *merger);

/* ENDED is a well-formed 'rank ended' message, of this node or of a child. */
void exit_merger_add(struct exit_merger *merger, const struct message *ended);

/* Sends all that waits. */
void exit_merger_flush(struct exit_merger *merger);

void exit_merger_subtree_shrank(struct exit_merger *merger);
