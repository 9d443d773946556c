/* queue: where a stream's enqueued work runs, in order, on a thread of its own. A simulated rank
 * has no such thread, so there it runs in queue_finish. */
#pragma once

#include "base/list.h"

struct work {
    struct list_link link;
    /* Does it, and frees it. Nobody can be told of an error, so that is fatal. */
    void (*run)(struct work *work);
};

/* NULL: see `fail`. */
struct queue *queue_create(void);
void queue_destroy(struct queue *queue);

void queue_add(struct queue *queue, struct work *work);

/* Waits for all that was added. False, at once, if the caller is part of that. */
bool queue_finish(struct queue *queue);
