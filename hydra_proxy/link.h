/* link: one child proxy, from the start of its process to the end of it, and the reason when
 * that goes wrong. What is said over the link is left to links.h. */
#pragma once

#include "bootstrap/launcher.h"
#include "control/channel.h"
#include "control/handshake.h"

enum link_state {
    LINK_WAITING,  /* for its turn to start */
    LINK_STARTING, /* ssh is running; the proxy has not greeted us */
    LINK_UP,
    LINK_CLOSING, /* the channel is closed; the process is not yet reaped */
    LINK_CLOSED,
};

enum link_outcome {
    LINK_FINISHED,    /* the proxy said that it was done, or we no longer wanted it */
    LINK_UNREACHABLE, /* no proxy was ever told anything */
    LINK_LOST,
};

struct link_host {
    void (*up)(void *arg);
    /* Failing loses the link. */
    int (*message)(void *arg, const struct message *message, struct error *err);
    /* Whether the proxy may be silent because it waits for us. */
    bool (*is_owed)(void *arg);
    /* Something for the user, about a proxy that is silent or no longer so. */
    void (*notice)(void *arg, const char *text);
    void (*closed)(void *arg, enum link_outcome outcome, const char *why);
};

struct link;

/* Borrows the strings of LAUNCH. */
struct link *link_create(struct event_base *loop, const struct launch *launch,
                         const struct link_host *host, void *arg);
void link_destroy(struct link *link);

/* Returns the id of the process, for link_reaped, or -1. A failure is reported from the loop. */
pid_t link_start(struct link *link, const struct starter *starter, double timeout);

/* For a proxy that a scheduler has started: we call it, or it has called us. ADDRESS and CONNECTION
 * may be NULL, which fails. Borrows TRUST. */
void link_dial(struct link *link, const char *address, const struct trust *trust, double timeout);
void link_attach(struct link *link, struct connection *connection);

void link_reaped(struct link *link, int wait_status);

enum link_state link_state(const struct link *link);

/* These do nothing unless the link is up. */
void link_send(struct link *link, const struct message *message);
void link_warn_of_stop(struct link *link);                   /* and writes what is queued at once */
void link_relay_signal(const struct link *link, int number); /* only to a forked proxy */

/* The job is ending. A proxy that has not started is no longer wanted, and one that has is lost
 * if it stays silent for PATIENCE seconds. 0 is no limit. */
void link_expect_end(struct link *link, double patience);
