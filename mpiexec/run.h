/* run: one run of mpiexec. run.c joins the lifecycle to signals, timers and the console;
 * dispatch.c joins it to the proxies. */
#pragma once

#include "hydra_proxy/links.h"
#include "job/fence.h"
#include "mpiexec/console.h"
#include "mpiexec/lifecycle.h"
#include "mpiexec/placement.h"
#include "mpiexec/reader.h"

struct run {
    const struct request *request;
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

    struct console *console;
    struct reader *reader;

    struct links *links;
    uint32_t nodes_started;
    bool nodes_cannot_relay; /* one failed to start another, so we start them all */
    struct roster roster;
    struct fences *fences;
    struct table names;     /* service to port */
    bool first_rank_ending; /* it has ended, or has itself ended the job */
};

/* Runs FIRST_JOB, which it takes over. Returns the exit status, or -1 if nothing was started.
 * *SIGNAL becomes the signal that interrupted the job, or 0. */
int run_job(const struct request *request, struct placement *placement, struct job_spec *first_job,
            int *signal, struct error *err);

/* Feeds EVENT to the lifecycle, and does what that asks. */
void run_step(struct run *run, struct run_event event);

/* Ends the loop if nothing is left to wait for. */
void run_check_finished(struct run *run);
