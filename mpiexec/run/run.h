/* run: what all parts of a run of mpiexec share. A run is the first job and all that it spawns.
 * Each part keeps the rest of its state to itself, and main_loop.c puts the parts together. */
#pragma once

#include "job/job_table.h"
#include "mpiexec/diagnosis/crash_stacks.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/run/lifecycle.h"
#include "mpiexec/stdio/console.h"
#include "overlay/children.h"

struct run {
    const struct job_config *config;
    struct placement *placement;
    struct report *report; /* or NULL */
    struct event_base *loop;
    struct console *console;
    struct children *children;
    struct job_table job_table;
    struct crash_stacks crash_stacks;
    struct lifecycle lifecycle; /* changed only by the main loop */

    /* The main loop's side of run_step and run_check_finished. */
    void (*step)(void *arg, struct run_event event);
    void *arg;
    struct event *finish;
};

/* Feeds EVENT to the lifecycle, and does what that asks. */
void run_step(const struct run *run, struct run_event event);

/* Ends the job with status 1. */
void run_fail(const struct run *run, const char *why);

/* Ends the loop if nothing is left to wait for. */
void run_check_finished(const struct run *run);

/* False once the job has begun to end. */
bool run_is_active(const struct run *run);

const char *run_host_of(const struct run *run, struct proc proc);

/* Answers the request of PROC that has the number CALL. */
void run_reply(const struct run *run, struct proc proc, uint32_t call, bool ok, struct bytes value);

/* Frees what we and the proxies keep of a spawned job, and kills any ranks that it still has. */
void run_retire_job(struct run *run, uint32_t job);
