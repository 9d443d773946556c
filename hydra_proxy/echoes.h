/* echoes: keeps ranks from getting a scheduler's signal twice.
 *
 * Depending on its version and settings, a scheduler signals every process of a job, or only the
 * task that it started, which is our guard. If both the guard and we got the signal, so did the
 * ranks. A signal is therefore held back for a moment, to see which it is. For a proxy that it
 * has forked, mpiexec takes the guard's part. */
#pragma once

#include "base/loop.h"

#include <stdbool.h>

struct echoes;

struct echoes *echoes_create(struct event_base *loop, void (*deliver)(void *arg, int number),
                             void *arg);
void echoes_destroy(struct echoes *echoes);

void echoes_note(struct echoes *echoes, int number, bool at_guard);

/* Delivers NUMBER shortly, unless the ranks turn out to have had it. */
void echoes_request(struct echoes *echoes, int number);
