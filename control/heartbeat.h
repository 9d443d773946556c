/* heartbeat: sends heartbeats on one channel, and decides whether a silent peer is lost.
 *
 * Silence is counted in our own beats, so time in which we were stopped ourselves does not count.
 * A peer is not given up if it warned that it might be stopped, or if its kernel still answers. */
#pragma once

#include "control/channel.h"

#include <sys/types.h>

enum peer_kind {
    PEER_LOCAL, /* on this machine, so its death would close the channel */
    PEER_TCP,   /* its kernel acknowledges our heartbeats */
    PEER_SSH,   /* behind ssh, whose socket may tell the same */
};

enum heartbeat_event {
    HEARTBEAT_SILENT, /* for long enough to tell the user */
    HEARTBEAT_BACK,   /* after that */
    HEARTBEAT_LOST,
};

/* After HEARTBEAT_LOST it may destroy the heartbeat. */
typedef void heartbeat_callback(void *arg, enum heartbeat_event event, double seconds);

struct heartbeat;

/* Borrows CHANNEL, which must stay open. */
struct heartbeat *heartbeat_create(struct event_base *loop, struct channel *channel,
                                   enum peer_kind kind, double timeout,
                                   heartbeat_callback *callback, void *arg);
void heartbeat_destroy(struct heartbeat *heartbeat);

/* For a peer behind ssh: the client that we reach it through, or the login that it has made. */
void heartbeat_follow_client(struct heartbeat *heartbeat, pid_t client);
void heartbeat_follow_login(struct heartbeat *heartbeat);

void heartbeat_receive(struct heartbeat *heartbeat, const struct message *beat);

/* Tells the peer, at once, that we may be stopped within the next seconds. */
void heartbeat_warn(struct heartbeat *heartbeat);
