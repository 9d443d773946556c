/* signal_dedup: keeps ranks from getting a scheduler's signal twice.
 *
 * Depending on its version and settings, a scheduler signals every process of a job, or only the
 * task that it started, which is the guard process above us (process/guard.h). If both the guard
 * and we got the signal, so did the ranks. A signal is therefore held back for a moment, to see
 * which it is. For a proxy that it has forked, mpiexec takes the guard's part. */
#pragma once

#include "base/loop.h"

#include <stdbool.h>

struct signal_dedup;

struct signal_dedup *signal_dedup_create(struct event_base *loop,
                                         void (*deliver)(void *arg, int number), void *arg);
void signal_dedup_destroy(struct signal_dedup *signal_dedup);

void signal_dedup_note(struct signal_dedup *signal_dedup, int number, bool at_guard);

/* Delivers NUMBER shortly, unless the ranks turn out to have had it. */
void signal_dedup_request(struct signal_dedup *signal_dedup, int number);
