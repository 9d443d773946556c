/* queue: where a stream's enqueued work runs. A CPU stream has a thread. A GPU stream would be
 * another kind, whose work runs as host functions of the device's own queue. */
#pragma once

#include "base/list.h"

struct work {
    struct list_link link;
    /* Does it, and frees it. Nobody can be told of an error, so that is fatal. */
    void (*run)(struct work *work);
};

struct queue_kind {
    /* NULL: see `fail`. */
    struct queue *(*create)(void);
    void (*add)(struct queue *queue, struct work *work);
    /* Waits for all that was added. False, at once, if the caller is part of that. */
    bool (*finish)(struct queue *queue);
    void (*destroy)(struct queue *queue);
};

extern const struct queue_kind cpu_queue;
