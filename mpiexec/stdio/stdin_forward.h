/* stdin_forward: our stdin, sent to the ranks that read it, no faster than the slowest of them
 * does. */
#pragma once

#include "job/job_table.h"
#include "overlay/children.h"

struct stdin_forward;

/* Borrows all of these. FAILED is told if stdin cannot be read. */
struct stdin_forward *stdin_forward_create(struct event_base *loop,
                                           const struct job_table *job_table,
                                           struct children *children,
                                           void (*failed)(void *arg, const char *why), void *arg);
void stdin_forward_destroy(struct stdin_forward *forward);

/* RANK can take AMOUNT more bytes. With STDIN_CLOSED, it wants no more. */
void stdin_forward_add_credit(struct stdin_forward *forward, uint32_t rank, uint32_t amount);
