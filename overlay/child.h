/* child: starts one child proxy or connects to it, watches it until it has exited, and explains a
 * failure. The messages that it is sent are chosen by children.c. */
#pragma once

#include "bootstrap/launcher.h"
#include "control/channel.h"
#include "control/handshake.h"

enum child_state {
    CHILD_WAITING,  /* for its turn to start */
    CHILD_STARTING, /* ssh is running; the proxy has not greeted us */
    CHILD_UP,
    CHILD_CLOSING, /* the channel is closed; the process is not yet reaped */
    CHILD_CLOSED,
};

enum child_outcome {
    CHILD_FINISHED,    /* the proxy said that it was done, or we no longer wanted it */
    CHILD_UNREACHABLE, /* no proxy came up, so nothing was started there */
    CHILD_LOST,
};

struct child_host {
    void (*up)(void *arg);
    /* A failure closes the channel, and the child counts as lost. */
    int (*message)(void *arg, const struct message *message, struct error *err);
    /* Whether the proxy may be silent because it waits for us. */
    bool (*awaits_credit)(void *arg);
    /* Something for the user, about a proxy that is silent or no longer so. */
    void (*notice)(void *arg, const char *text);
    void (*closed)(void *arg, enum child_outcome outcome, const char *why);
};

struct child;

/* Borrows the strings of LAUNCH. */
struct child *child_create(struct event_base *loop, const struct launch *launch,
                           const struct child_host *host, void *arg);
void child_destroy(struct child *child);

/* Returns the id of the process, for child_reaped, or -1. A failure is reported from the loop. */
pid_t child_start(struct child *child, const struct starter *starter, double timeout);

/* For a proxy that a scheduler has started: we call it, or it has called us. ADDRESS and CONNECTION
 * may be NULL, which fails. Borrows SECRET. */
void child_dial(struct child *child, const char *address, const struct job_secret *secret,
                double timeout);
void child_attach(struct child *child, struct connection *connection);

void child_reaped(struct child *child, int wait_status);

enum child_state child_state(const struct child *child);

/* These do nothing unless the child is up. */
void child_send(struct child *child, const struct message *message);
void child_warn_of_stop(struct child *child); /* and writes what is queued at once */
void child_relay_signal(const struct child *child, int number); /* only to a forked proxy */

/* The job is ending. A proxy that has not started is given up, and one that has is lost if it
 * stays silent for TIMEOUT seconds. 0 is no limit. */
void child_expect_end(struct child *child, double timeout);
