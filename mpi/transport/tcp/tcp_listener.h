/* tcp_listener: a TCP listener, and the clients that have not yet shown its token. One that never
 * does stays here until newer clients need its room, and delays nobody. */
#pragma once

#include "mpi/transport/tcp/address.h"
#include "mpi/wireup/peers.h"

/* The first bytes on a connection. */
struct hello {
    struct token token;
    struct peer_name client;
    int32_t client_vci;
    int32_t server_vci;
};

/* Each is for one thread at a time. NULL: see ERR. */
struct tcp_listener *tcp_listener_open(char address[PEER_ADDRESS_SIZE], struct error *err);

/* Turns away all who have not been admitted. */
void tcp_listener_close(struct tcp_listener *server);

/* Readable when tcp_listener_admit has work. */
int tcp_listener_descriptor(const struct tcp_listener *server);

/* How many connections the kernel holds for it, before it ignores further ones. */
int tcp_listener_backlog(const struct tcp_listener *server);

enum {
    LISTENER_EMPTY = -1,
    LISTENER_NO_DESCRIPTOR = -2, /* the client stays in the backlog */
};

#define TOO_MANY_CONNECTIONS                                                                       \
    "too many open files for the connections from other nodes; raise ulimit -n"

/* Returns the next connection that has shown the token, or one of the above. */
int tcp_listener_admit(struct tcp_listener *server, struct hello *hello);
