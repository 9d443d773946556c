/* allocation_end: tells when Slurm's time limit is near. Slurm signals all processes at once, so
 * what is to be known of the ranks has to be found out before. A limit can be changed, so squeue is
 * asked again before it is believed. */
#pragma once

#include "base/loop.h"
#include "process/start.h"

enum {
    ALLOCATION_END_NOTICE_SECONDS = 15
};

/* Called each minute while the limit is near or past, and whenever it is found not to be. */
typedef void allocation_end_callback(void *arg, bool is_near);

struct allocation_end;

/* NULL outside a job of Slurm's. */
struct allocation_end *allocation_end_watch(struct event_base *loop, const struct starter *starter,
                                            allocation_end_callback *callback, void *arg);
void allocation_end_destroy(struct allocation_end *watch);
