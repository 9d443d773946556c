/* start_queue: the ranks of one job that have yet to start on this node. It gives the next of them
 * its environment and descriptors, and begins to start it. ranks.c decides when. */
#pragma once

#include "base/list.h"
#include "hydra_proxy/ranks/command.h"
#include "hydra_proxy/ranks/rank_variables.h"
#include "hydra_proxy/ranks/ranks_context.h"
#include "hydra_proxy/ranks/start_report.h"

struct start_queue {
    struct list_link link;
    const struct ranks_context *context;
    const struct start_report *start_report;
    const struct job_spec *spec;
    const uint32_t *ranks;
    uint32_t count;
    uint32_t started;
    int pmi_fd; /* its number in every rank */
    int port;   /* for PMI, or 0 */
    struct command command;
    bool wants_terminal; /* as the command's stdout */
    struct rank_variables variables;
};

struct begun_rank {
    struct proc proc;
    pid_t pid;
    struct starting *starting; /* for process_await; NULL if the id is known already */
    char *program;             /* the caller frees it */
};

struct proc start_queue_next(const struct start_queue *queue);

/* False while the next rank waits for its program, which this asks for, or for rank 0's port. */
bool start_queue_is_ready(const struct start_queue *queue);

/* After a failure, the queue's command has the exit status that it calls for. */
int start_queue_begin_next(struct start_queue *queue, struct begun_rank *begun, struct error *err);
