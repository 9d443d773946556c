/* inspection: detects deadlocks, and makes the report for --inspect and time limits. Each begins
 * with a census, in which the proxies report what every rank is doing. */
#pragma once

#include "job/job_table.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/placement/nodes.h"
#include "mpiexec/stdio/console.h"
#include "overlay/children.h"

enum {
    INSPECTION_SECONDS_MAX = 30
};

/* All of these are borrowed. */
struct inspection_context {
    struct event_base *loop;
    const struct job_config *config;
    const struct job_table *job_table;
    const struct nodes *nodes;
    struct children *children;
    struct console *console;
    const struct starter *starter;
    loop_callback *timed_out;  /* called when the time limit has passed and the report is printed */
    loop_callback *deadlocked; /* the same, for a deadlock that is to end the job */
    void *arg;
};

struct inspection;

/* Starts the clock for the time limit. */
struct inspection *inspection_create(const struct inspection_context *context);
void inspection_destroy(struct inspection *inspection);

/* The job has begun to end, so neither a deadlock nor the time limit gets a report any more.
 * SIGNAL, or 0, is what the ranks get. If that comes of Slurm's limit, its report is printed. */
void inspection_note_ending(struct inspection *inspection, int signal);

/* If a report that ends the job is being made, prints what there is and calls back now. */
void inspection_cut_short(struct inspection *inspection);

/* For a deadlock that a simulation has proven. Says who waits for what, and then calls DONE. */
void inspection_report_proven_deadlock(struct inspection *inspection, loop_callback *done);

/* Takes a child's census, or its notice that ranks have long been waiting. */
int inspection_receive(struct inspection *inspection, uint32_t child, const struct message *message,
                       struct error *err);

/* What a rank sent last may still be on its way, so its end counts as progress. */
void inspection_note_exit(struct inspection *inspection);
