/* poll_pace: how often a network is polled. That may take a system call, which delays the messages
 * inside the node, since the same loop polls for those. So the time between two polls grows with
 * the network's silence. */
#pragma once

#include "mpi/transport/transport.h"

struct poll_pace {
    int64_t quiet_since; /* 0 after traffic, until the next look */
    int64_t last_poll;
    int64_t last_look; /* at the clock */
};

/* For a poll that need not be thorough. Sets the port's `polls_to_skip`. */
bool poll_pace_is_due(struct poll_pace *pace, struct transport_port *port);

/* Whether the silence has been long enough to make the time between polls the longest. */
bool poll_pace_is_slowest(const struct poll_pace *pace);

/* How long there has been no traffic. */
int64_t poll_pace_silence(struct poll_pace *pace);

static inline void poll_pace_note_traffic(struct poll_pace *pace, struct transport_port *port)
{
    pace->quiet_since = 0;
    port->polls_to_skip = 0;
}
