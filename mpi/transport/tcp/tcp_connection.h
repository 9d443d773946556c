/* tcp_connection: packets as bytes on one TCP socket. */
#pragma once

#include "base/list.h"
#include "mpi/transport/tcp/tcp.h"

struct tcp_connection {
    struct list_link in_port;
    struct tcp_wire *wire;
    int fd;
    bool was_full;
    /* The start of a packet that is too short to deliver yet. */
    size_t held_size;
    char held[sizeof(struct packet) + PACKET_FIRST_PIECE];
};

enum {
    CONNECTION_SCRATCH = 64 << 10
};

enum traffic {
    TRAFFIC_NONE,
    TRAFFIC_MOVED,
    TRAFFIC_ENDED
};

/* SCRATCH has CONNECTION_SCRATCH bytes. Delivery may write, so each direction needs its own. */
enum traffic connection_read(struct tcp_connection *connection, char *scratch);

/* TRAFFIC_MOVED means that all of OUTGOING has gone. */
enum traffic connection_write(struct tcp_connection *connection, struct outgoing *outgoing,
                              char *scratch);
