/* tcp_stream: a wire's packets as bytes on a socket. */
#pragma once

#include "mpi/transport/tcp/tcp.h"

#include <sys/types.h>

enum traffic {
    TRAFFIC_NONE,
    TRAFFIC_MOVED,
    TRAFFIC_ENDED,  /* the peer has closed, and we have read all that it sent */
    TRAFFIC_BROKEN, /* the connection has failed, and bytes may be missing */
};

/* For a new socket: chooses the size of the pieces in which a derived type is packed. */
void stream_prepare(struct tcp_socket *socket);

/* What the RESULT of a recv means, if it is not positive. */
enum traffic stream_end_of(ssize_t result);

/* Reads once, and hands on the packets. */
enum traffic stream_read(struct tcp_socket *socket);

/* Returns whether all of OUTGOING has gone. If the connection has failed, reading it says so. */
bool stream_write(struct tcp_socket *socket, struct outgoing *outgoing);

/* Writes the wire's backlog, many packets at a time, until it is empty or the socket is full.
 * Returns whether anything moved. */
bool stream_write_backlog(struct tcp_socket *socket);

/* Whether the peer's kernel has acknowledged all that we wrote, or the socket is not open. */
bool stream_is_delivered(const struct tcp_socket *socket);
