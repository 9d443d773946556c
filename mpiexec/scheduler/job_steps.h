/* job_steps: the scheduler commands that start proxies, such as srun, while they run. The proxies
 * themselves are heard from over TCP, so a command matters only when it fails. */
#pragma once

#include "base/loop.h"
#include "bootstrap/scheduler_command.h"

struct job_steps_host {
    /* A command has ended or complained, so those of NODES that are still missing will stay so. */
    void (*failed)(void *arg, const uint32_t *nodes, size_t count, const char *what);
    void (*all_ended)(void *arg);
};

struct job_steps;

struct job_steps *job_steps_create(struct event_base *loop, const struct starter *starter,
                                   const struct job_steps_host *host, void *arg);
void job_steps_destroy(struct job_steps *steps);

/* Runs COMMAND, which starts NODES. */
int job_steps_start(struct job_steps *steps, const struct scheduler_command *command,
                    const uint32_t *nodes, size_t count, struct error *err);
bool job_steps_reaped(struct job_steps *steps, pid_t pid, int wait_status);

/* Appends what the command for NODE has printed, in brackets, if anything. */
void job_steps_quote(const struct job_steps *steps, uint32_t node, struct error *err);

/* The command for NODE, if there is one, is told to end, and is not heard of again. */
void job_steps_give_up(struct job_steps *steps, uint32_t node);

/* The proxies have done, so the commands are killed unless they end within SECONDS. */
void job_steps_end(struct job_steps *steps, double seconds);
bool job_steps_all_ended(const struct job_steps *steps);
