/* tcp: wires between nodes and between jobs, connected on first use.
 *
 * A side sends on one connection for ever: the one that it finds when it first sends, or else one
 * that it dials. If both dial at once there are two, and both are read. So nobody has to wait for
 * an answer, and a first message arrives while its sender computes. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "mpi/transport/wire.h"

struct tcp_wire {
    struct wire wire;
    struct tcp_port *port;
    struct tcp_connection *sending; /* NULL before the first connection, and once it has closed */
    int connections;
    bool broken;
    bool was_heard;
    enum finalize_state finalize_state;
    struct tcp_wire *next_silent;
    char *trouble; /* why it could not be dialled */
};

extern const struct transport tcp_transport;

/* Starts to listen, and publishes the address for the next fence. */
int tcp_open(struct error *err);

/* Starts to listen unless we do so already, and returns the address, or NULL. */
const char *tcp_listen(struct error *err);

struct tcp_port *tcp_port_create(struct vci *vci, int index);

/* Readable when tcp_poll has work, or a connection that was full has room. */
int tcp_port_descriptor(const struct tcp_port *port);

/* The fields of `wire` but `transport` are set. */
void tcp_wire_init(struct tcp_wire *wire, struct tcp_port *port);

/* Returns whether anything came. Unless THOROUGH it may save the system call, when all has been
 * quiet for a while, for the sake of messages inside the node. */
bool tcp_poll(struct tcp_port *port, bool thorough);

/* The packet that tells a peer. */
struct packet tcp_finalize_state(enum finalize_state finalize_state);

/* Whether the peer's kernel has all that we sent. Before that, our exit could lose some of it. */
bool tcp_is_flushed(const struct tcp_wire *wire);
