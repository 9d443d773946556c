/* run: one run of mpiexec. run.c joins the lifecycle to signals, timers and the console;
 * start_job.c starts jobs, and proxy_messages.c acts on what the proxies say. */
#pragma once

#include "job/fence.h"
#include "mpiexec/diagnosis/inspection.h"
#include "mpiexec/diagnosis/report.h"
#include "mpiexec/placement/dry_run.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/run/launch_progress.h"
#include "mpiexec/run/lifecycle.h"
#include "mpiexec/run/name_service.h"
#include "mpiexec/scheduler/connect_back.h"
#include "mpiexec/stdio/console.h"
#include "mpiexec/stdio/output_routing.h"
#include "mpiexec/stdio/stdin_forward.h"
#include "overlay/children.h"

struct run {
    const struct job_config *config;
    struct placement *placement;
    struct event_base *loop;
    struct starter starter;
    bool watching; /* we are the subreaper above the local proxies */

    struct lifecycle lifecycle;
    struct event *signals;
    struct event *time_limit;
    struct event *grace;
    struct event *verdict_delay;
    struct event *finish;
    struct inspection *inspection;

    struct console *console;
    struct output_routing *output_routing;
    struct stdin_forward *stdin_forward;
    struct launch_progress *launch_progress;
    struct report *report; /* or NULL */
    uint16_t *exit_codes;  /* of job 0, plus one, if they are to be printed */

    char *proxy_path;
    struct children *children;
    struct connect_back *connect_back; /* once a scheduler has been asked to start a node */
    struct table started_nodes;
    bool nodes_cannot_relay; /* one failed to start another, so we start them all */
    struct job_table job_table;
    struct fences *fences;
    struct job_spec *unplaced; /* the first job, until it starts */
    size_t slot_answers_awaited;
    struct dry_run_table dry_run_table;
    bool binding_warned;

    struct name_service names;
    struct pending_spawn *pending_spawns;
    struct table witnesses;      /* by rank: the one that it has lost */
    struct message *rank_events; /* for PMIx clients, and not yet sent */
    size_t rank_event_count;
    struct event *rank_event_delay;
    struct proc uninitialised_child; /* a spawned rank that exited without initialising */
    struct proc uninitialised_child_parent;
    struct event *uninitialised_child_delay;
    bool first_rank_ending; /* it has ended, or has itself ended the job */
};

/* Runs FIRST_JOB, which it takes over. Returns the exit status, or -1 if nothing was started.
 * *SIGNAL becomes the signal that interrupted the job, or 0. */
int run_job(const struct job_config *config, struct placement *placement,
            struct job_spec *first_job, struct report *report, int *signal, struct error *err);

/* Feeds EVENT to the lifecycle, and does what that asks. */
void run_step(struct run *run, struct run_event event);

const char *run_host_of(const struct run *run, struct proc proc);

/* Ends the job with status 1. */
void run_fail(struct run *run, const char *why);

/* Ends the loop if nothing is left to wait for. */
void run_check_finished(struct run *run);
