/* start_report: tells mpiexec that this node is up, which ranks have started, and what they used.
 * Unless --report or a debugger needs that at once, it is delayed, so a short job never sends it.
 */
#pragma once

#include "hydra_proxy/node/node.h"

struct start_report;

struct start_report *start_report_create(struct node *node);
void start_report_destroy(struct start_report *report);

void start_report_add_rank(struct start_report *report, struct proc proc, pid_t pid,
                           const char *program);

/* After some ranks of SPEC have been added, or before the first. */
void start_report_publish(struct start_report *report, const struct job_spec *spec);

/* The job is ending, so what can wait is never sent. */
void start_report_stop(struct start_report *report);

/* These are only for a job with a report. CPUS is NULL for a rank that is not bound. */
void start_report_place(const struct start_report *report, struct proc proc, const char *cpus,
                        const char *gpus);
void start_report_usage(const struct start_report *report, struct proc proc,
                        const struct rusage *usage);
