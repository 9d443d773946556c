/* bulletin: tells mpiexec that this node is up, which ranks have started, and what they used.
 * Unless a report or a debugger needs it at once, the news waits until a short job is over. */
#pragma once

#include "hydra_proxy/node.h"

struct bulletin;

struct bulletin *bulletin_create(struct node *node);
void bulletin_destroy(struct bulletin *bulletin);

void bulletin_add_rank(struct bulletin *bulletin, struct proc proc, pid_t pid, const char *program);

/* After some ranks of SPEC have been added, or before the first. */
void bulletin_publish(struct bulletin *bulletin, const struct job_spec *spec);

/* The job is ending, so what can wait is never sent. */
void bulletin_stop(struct bulletin *bulletin);

/* These are only for a job with a report. CPUS is NULL for a rank that is not bound. */
void bulletin_place(const struct bulletin *bulletin, struct proc proc, const char *cpus,
                    const char *gpus);
void bulletin_usage(const struct bulletin *bulletin, struct proc proc, const struct rusage *usage);
