/* ranks: starts this node's ranks, signals them and reports how they end.
 * Each rank leads a process group, so that a signal also reaches what a wrapper script runs. */
#pragma once

#include "hydra_proxy/ranks/ranks_context.h"

struct ranks;

struct ranks *ranks_create(const struct ranks_context *context);
void ranks_destroy(struct ranks *ranks);

/* Starts those of SPEC's ranks that belong here, a few in each turn of the loop. */
void ranks_add_job(struct ranks *ranks, const struct job_spec *spec);

/* Looks again, soon, whether ranks still have to wait for their program or for rank 0's port. */
void ranks_start_waiting(struct ranks *ranks);

/* Kills any ranks of JOB, and once they are gone frees what this node holds of it. */
void ranks_end_job(struct ranks *ranks, uint32_t job);

/* No further rank is started, of any job. */
void ranks_stop_starting(struct ranks *ranks);

/* False if PID is no rank. */
bool ranks_reaped(struct ranks *ranks, pid_t pid, int wait_status, const struct rusage *usage);
size_t ranks_running(const struct ranks *ranks);

void ranks_each(const struct ranks *ranks, void (*visit)(void *arg, struct proc proc, pid_t pid),
                void *arg);

/* From SIGTSTP until SIGCONT, no rank is started. SIGKILL spares a wrapper whose program is dying,
 * so that its status can tell of that. If it lingers, it is ended as a leftover. */
void ranks_signal(struct ranks *ranks, int number);

/* Sends SIGUSR1 to the MPI processes of JOB, which tells them to read PMI_dead_processes. */
void ranks_announce_death(struct ranks *ranks, uint32_t job);
