/* rank_exit: what follows when a rank ends: the lifecycle hears of it, those who wait for it
 * fail, and PMIx clients get an event. */
#pragma once

#include "mpiexec/run/run.h"

void rank_exit_open(struct run *run);
void rank_exit_close(struct run *run);

void rank_exit_add(struct run *run, const struct message *message);

/* Kills a spawned job. Its ranks no longer count, so those on a node that never came up need not be
 * heard from. */
void rank_exit_cancel_job(struct run *run, uint32_t job);

/* If that was asked for, and only once. */
void rank_exit_print_exit_codes(struct run *run);

void rank_exit_disconnected(struct run *run, struct proc proc);

/* Somebody waits for ABSENT, which has left. */
void rank_exit_awaited(struct run *run, struct proc absent);

/* Feeds the lifecycle an EVENT that PROC caused. */
void rank_exit_step(struct run *run, struct proc proc, struct run_event event);
