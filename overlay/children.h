/* children: the child proxies of mpiexec or of a proxy. It divides nodes among them, routes
 * messages down to them, and gives them credit for their output. */
#pragma once

#include "control/channel.h"
#include "control/handshake.h"
#include "control/tree.h"
#include "process/start.h"

struct children_host {
    /* A message from CHILD, which fails if it makes no sense. */
    int (*message)(void *arg, uint32_t child, const struct message *message, struct error *err);
    /* Whether more output can be taken. Call children_give_credit when that becomes true. */
    bool (*has_room)(void *arg, enum stdio_stream stream);
    /* Nothing was started on any node of BRANCH, because its first one could not be reached. */
    void (*unreachable)(void *arg, const struct node_tree *branch, const char *why);
    void (*lost)(void *arg, uint32_t node, const char *why);
    void (*notice)(void *arg, uint32_t node, const char *text);
    /* Called when the last child has closed. */
    void (*all_closed)(void *arg);
    /* In mpiexec: the connection on which NODE has checked in, or a pool's tunnel to it, or NULL.
     * A proxy has no such function, and connects to the children that a scheduler has started. */
    struct connection *(*checked_in)(void *arg, uint32_t node);
};

struct children_config {
    struct event_base *loop;
    const struct starter *starter;
    const struct job_secret *secret; /* of a proxy that a scheduler has started */
    struct setup setup;              /* for every child; stdin_fd goes to node 0 alone */
    double start_timeout;            /* of one child */
    bool watching; /* we are a subreaper, and clean up after a local child that is killed */
};

struct children;

/* NULL if the setup names no launcher command. */
struct children *children_create(const struct children_config *config,
                                 const struct children_host *host, void *arg);
void children_destroy(struct children *children);

/* Starts NODES under at most FANOUT new children. Each child is first sent the jobs and the exits
 * of ranks that it has missed. */
void children_start(struct children *children, const struct node_tree *nodes, uint32_t fanout);

/* Starts the one node of NODES on this machine, whatever the launcher. */
void children_start_here(struct children *children, const struct node_tree *nodes);

/* False if PID is no child's. */
bool children_reaped(struct children *children, pid_t pid, int wait_status);
bool children_all_closed(const struct children *children);
bool children_is_up(const struct children *children, uint32_t child);

struct child_info {
    uint32_t node;
    const char *name;
    const struct idset *subtree; /* it and the nodes below it */
    unsigned height;
    bool is_up; /* or else it is yet to come up */
};

/* Visits the children that have not closed. */
void children_each(const struct children *children,
                   void (*visit)(void *arg, const struct child_info *child), void *arg);

void children_broadcast(struct children *children, const struct message *message);

/* Sends MESSAGE to the child that is NODE or has it below. One from another proxy waits until
 * that child is up. */
void children_send(struct children *children, uint32_t node, const struct message *message);

/* Says that we may be stopped, and writes what is queued now. */
void children_warn_of_stop(struct children *children);

/* Passes a signal that we got to the proxies that we forked, as their guard process would. See
 * hydra_proxy/ranks/signal_dedup.h. */
void children_relay_signal(const struct children *children, int number);

void children_give_credit(struct children *children);

/* CHILD says that the nodes in PACKED were never started, and are no longer below it.
 * The caller frees NODES, whatever the result. */
int children_take_back(struct children *children, uint32_t child, struct bytes packed,
                       struct node_tree *nodes, struct error *err);
