/* lease: a job's hold on a part of the pool that it is in. What to ask for is decided in
 * mpiexec/placement/pool_share.c. */
#pragma once

#include "base/connection.h"
#include "job/spec.h"
#include "mpiexec/lease/pool_link.h"
#include "mpiexec/lease/pool_terms.h"

struct lease_host {
    /* The pool has lost a node of the job, or has itself ended. */
    void (*lost)(void *arg, const char *why);
    void (*signalled)(void *arg, int number);
};

struct lease {
    char *pool_name;
    struct pool_link link;
    struct pool_offer offer;
    struct rank_size rank;   /* what each of the job's needs */
    struct pool_grant grant; /* has no nodes until it is acquired */

    const struct lease_host *host;
    void *arg;
    struct event *readable;
    bool has_reported_loss;
};

/* Gets the pool's offer, and keeps POOL_VARIABLE from the processes that we start. */
struct lease *lease_open(struct error *err);
void lease_close(struct lease *lease);

/* Waits until the pool grants REQUEST, which may take hours, and describes the grant in POOL. */
int lease_acquire(struct lease *lease, const struct pool_request *request, struct pool_spec *pool,
                  struct error *err);

/* From now on, until lease_stop_watching, HOST hears what the pool says. */
void lease_watch(struct lease *lease, struct event_base *loop, const struct lease_host *host,
                 void *arg);
void lease_stop_watching(struct lease *lease);

/* For when a tunnel has closed: whether HOST has been told why, now or before. LEASE may be NULL.
 */
bool lease_explains_loss(struct lease *lease);

/* In these, NODE is numbered as the job numbers it. */
bool lease_has_node(const struct lease *lease, uint32_t node);
bool lease_forks_on(const struct lease *lease, uint32_t node);

/* Has the pool start a proxy on NODE, and returns the channel to it, or NULL. */
struct connection *lease_open_tunnel(const struct lease *lease, struct event_base *loop,
                                     uint32_t node);
