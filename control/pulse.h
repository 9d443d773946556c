/* pulse: heartbeats on one channel, and what to make of a peer that has fallen silent.
 *
 * Silence is counted in our own beats, so time in which we were stopped ourselves does not count.
 * A peer is not given up if it warned that it might be stopped, or if its kernel still answers. */
#pragma once

#include "control/channel.h"

#include <sys/types.h>

enum peer_kind {
    PEER_LOCAL,  /* on this machine, so its death would close the channel */
    PEER_TCP,    /* its kernel acknowledges our heartbeats */
    PEER_HIDDEN, /* behind ssh, whose socket may tell the same */
};

enum pulse_news {
    PULSE_SILENT, /* for long enough to tell the user */
    PULSE_BACK,   /* after that */
    PULSE_LOST,
};

/* After PULSE_LOST it may destroy the pulse. */
typedef void pulse_callback(void *arg, enum pulse_news news, double seconds);

struct pulse;

/* Borrows CHANNEL, which must stay open. */
struct pulse *pulse_create(struct event_base *loop, struct channel *channel, enum peer_kind kind,
                           double timeout, pulse_callback *callback, void *arg);
void pulse_destroy(struct pulse *pulse);

/* For a hidden peer: the ssh client that we reach it through, or the login that it has made. */
void pulse_follow_client(struct pulse *pulse, pid_t client);
void pulse_follow_login(struct pulse *pulse);

void pulse_hear(struct pulse *pulse, const struct message *heartbeat);

/* Tells the peer, at once, that we may be stopped within the next seconds. */
void pulse_warn(struct pulse *pulse);
