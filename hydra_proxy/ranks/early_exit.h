/* early_exit: notices that ranks wait for one that has exited, where no fence of ours shows it.
 * On one node MPICH 5 synchronises in shared memory, and libpmix tells us of a fence only when all
 * local members are in it. */
#pragma once

#include "hydra_proxy/ranks/ranks_context.h"

struct early_exit;

struct early_exit *early_exit_create(const struct ranks_context *context);
void early_exit_destroy(struct early_exit *watch);

/* PROC, a rank of this node, has exited: after PMIx_Finalize, or without ever initialising. */
void early_exit_note(struct early_exit *watch, struct proc proc, bool finalized);

/* To be called before the job table retires JOB. */
void early_exit_retire_job(struct early_exit *watch, uint32_t job);
