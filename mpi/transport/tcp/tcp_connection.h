/* tcp_connection: how a wire gets its one connection, and loses it.
 *
 * The side that dials sends a hello, and its packets right behind. It waits for no reply, since the
 * peer may be computing. So both sides may dial and send at once. Then the connection that the
 * lower name dialled stays, and the other one is the duplicate:
 *
 *   - The higher name, when it accepts the connection that stays, ends its output on the duplicate
 *     and carries on there, even in the middle of a packet.
 *   - The lower name reads the duplicate to its end, and only then the connection that stays.
 *
 * The lower name may not yet have accepted the duplicate by then. So whoever accepts a connection
 * first sends one byte, the reply, which says whether a duplicate has to be read before it. */
#pragma once

#include "mpi/transport/tcp/tcp.h"
#include "mpi/transport/tcp/tcp_stream.h"

/* Takes the connection that the peer has made, or else starts to dial. For CONNECTION_NONE. */
void connection_start(struct tcp_wire *wire);

/* After a write. A full socket asks for an event when it has room. */
void connection_set_full(struct tcp_wire *wire, bool is_full);

/* The rest is for polls. Those with a result return whether anything has happened. */

/* Makes SOCKET, or none, the one that polls read without waiting for an event. It gives none for
 * short messages while it is busy. */
void connection_set_busy(struct tcp_port *port, struct tcp_socket *socket);

/* Gives the port's wires the connections that their peers have made. */
bool connections_accept(struct tcp_port *port);

/* For an event on a socket that is not open for INPUT_PACKETS. */
bool connection_handle_event(struct tcp_socket *socket, uint32_t events);

/* Reading SOCKET has given HOW, which is TRAFFIC_ENDED or TRAFFIC_BROKEN. */
void connection_handle_end(struct tcp_socket *socket, enum traffic how);

/* Advances the dials whose time has come, and reports the wires that are lost. */
bool connections_attend(struct tcp_port *port);
