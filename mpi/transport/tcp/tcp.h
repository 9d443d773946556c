/* tcp: wires between nodes and between jobs, connected on first use.
 *
 * A side sends on one connection for ever: the one that it finds when it first sends, or else one
 * that it dials. If both dial at once there are two, and both are read. So nobody has to wait for
 * an answer, and a first message arrives while its sender computes. */
#pragma once

#include "mpi/transport/transport.h"

struct tcp_wire {
    struct wire wire;
    struct tcp_port *port;
    struct tcp_connection *sending; /* NULL before the first connection, and once it has closed */
    int connections;
    bool broken;
    struct tcp_wire *next_silent;
    char *trouble; /* why it could not be dialled */
};

extern const struct transport tcp_transport;
