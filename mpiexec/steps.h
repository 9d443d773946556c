/* steps: the scheduler commands that start proxies, such as srun, while they run. The proxies
 * themselves are heard from over TCP, so a command matters only when it fails. */
#pragma once

#include "base/loop.h"
#include "bootstrap/scheduler_command.h"

struct steps_host {
    /* A command has ended or complained, so those of NODES that are still missing will stay so. */
    void (*trouble)(void *arg, const uint32_t *nodes, size_t count, const char *what);
    void (*all_ended)(void *arg);
};

struct steps;

struct steps *steps_create(struct event_base *loop, const struct starter *starter,
                           const struct steps_host *host, void *arg);
void steps_destroy(struct steps *steps);

/* Runs COMMAND, which starts NODES. */
int steps_start(struct steps *steps, const struct scheduler_command *command, const uint32_t *nodes,
                size_t count, struct error *err);
bool steps_reaped(struct steps *steps, pid_t pid, int wait_status);

/* Appends what the command for NODE has printed, in brackets, if anything. */
void steps_quote(const struct steps *steps, uint32_t node, struct error *err);

/* The command for NODE, if there is one, is told to end, and is not heard of again. */
void steps_give_up(struct steps *steps, uint32_t node);

/* The proxies have done, so the commands are killed unless they end within SECONDS. */
void steps_end(struct steps *steps, double seconds);
bool steps_all_ended(const struct steps *steps);
