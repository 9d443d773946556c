/* queue: a pool's jobs, from their request until their slots come back. They start in order. A
 * later one may pass only on nodes that no earlier one could use, since nobody knows how long it
 * runs. There is no I/O here. */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "mpiexec/pool/allocator.h"

#include <sys/types.h>

struct pool_job {
    struct list_link others; /* that wait, or that run */
    uint32_t lease;
    pid_t pid; /* of its mpiexec */
    struct pool_request request;
    struct holding holding; /* has no parts while it waits */
    double since;           /* it began to wait, or to run */
    void *client;           /* the host's, or NULL once that has left */
    uint32_t tunnels;       /* that have not closed */
};

struct queue_host {
    void (*started)(void *arg, struct pool_job *job);
    /* The job is forgotten after this. */
    void (*refused)(void *arg, struct pool_job *job, const char *why);
};

/* Starts zeroed, but for the first three. */
struct job_queue {
    const struct queue_host *host;
    void *arg;
    const struct pool_offer *offer; /* for the names of nodes */

    struct allocator allocator;
    struct list waiting;
    struct list running;
    uint32_t waiting_count;
    uint32_t running_count;
    uint64_t ended_count;
    struct table by_lease; /* those that run */
    uint32_t last_lease;
};

/* Takes over REQUEST. NULL if it can never be granted: see ERR. Call queue_advance afterwards. */
struct pool_job *queue_add(struct job_queue *queue, struct pool_request request, struct error *err);

/* Starts what can start. */
void queue_advance(struct job_queue *queue, double now);

/* Forgets JOB, and frees its slots, unless it still has a client or a tunnel. */
void queue_settle(struct job_queue *queue, struct pool_job *job);

/* NODE gets no more jobs, so those that cannot do without it are refused. */
void queue_remove_node(struct job_queue *queue, uint32_t node);
void queue_refuse_waiting(struct job_queue *queue, const char *why);

bool pool_job_runs_on(const struct pool_job *job, uint32_t node);

void queue_free(struct job_queue *queue);
