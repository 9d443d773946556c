/* links: the child proxies of mpiexec or of a proxy. It divides nodes among them, routes
 * messages down to them, and gives them credit for their output. */
#pragma once

#include "control/channel.h"
#include "control/handshake.h"
#include "control/tree.h"
#include "process/start.h"

struct links_host {
    /* A message from CHILD, which fails if it makes no sense. */
    int (*message)(void *arg, uint32_t child, const struct message *message, struct error *err);
    /* Whether more output can be taken. Call links_give_credit when that becomes true. */
    bool (*has_room)(void *arg, enum stream stream);
    /* Nothing was started on any node of BRANCH, because its first one could not be reached. */
    void (*unreachable)(void *arg, const struct tree *branch, const char *why);
    void (*lost)(void *arg, uint32_t node, const char *why);
    void (*notice)(void *arg, uint32_t node, const char *text);
    /* Called when the last link has closed. */
    void (*all_closed)(void *arg);
    /* In mpiexec: the connection on which NODE has checked in, or NULL. A proxy has no such
     * function, and calls the children that a scheduler has started. */
    struct connection *(*checked_in)(void *arg, uint32_t node);
};

struct links_config {
    struct event_base *loop;
    const struct starter *starter;
    const struct trust *trust; /* of a proxy that a scheduler has started */
    struct setup setup;        /* for every child; stdin_fd goes to node 0 alone */
    double start_timeout;      /* of one child */
    bool watching; /* we are a subreaper, and clean up after a local child that is killed */
};

struct links;

/* NULL if the setup names no agent. */
struct links *links_create(const struct links_config *config, const struct links_host *host,
                           void *arg);
void links_destroy(struct links *links);

/* Starts NODES under at most FANOUT new children. Each child is first sent the jobs and the
 * departures that it has missed. */
void links_start(struct links *links, const struct tree *nodes, uint32_t fanout);

/* Starts the one node of NODES on this machine, whatever the launcher. */
void links_start_here(struct links *links, const struct tree *nodes);

/* False if PID belongs to no link. */
bool links_reaped(struct links *links, pid_t pid, int wait_status);
bool links_all_closed(const struct links *links);

struct links_child {
    uint32_t node;
    const char *name;
    const struct nodeset *reach; /* it and the nodes below it */
    unsigned height;
    bool is_up; /* or else it is yet to come up */
};

/* Visits the children whose links have not closed. */
void links_each_child(const struct links *links,
                      void (*visit)(void *arg, const struct links_child *child), void *arg);

void links_broadcast(struct links *links, const struct message *message);

/* Sends MESSAGE to the child that is NODE or has it below. One from another proxy waits until
 * that child is up. */
void links_send(struct links *links, uint32_t node, const struct message *message);

/* Says that we may be stopped, and writes what is queued now. */
void links_warn_of_stop(struct links *links);

/* Tells the proxies that we have forked of a signal that we got, as a guard would. See echoes.h. */
void links_relay_signal(const struct links *links, int number);

void links_give_credit(struct links *links);

/* CHILD says that the nodes in PACKED were never started, and are no longer below it.
 * The caller frees NODES, whatever the result. */
int links_take_back(struct links *links, uint32_t child, struct bytes packed, struct tree *nodes,
                    struct error *err);
