/* token_listener: a TCP listener, and the clients that have not yet shown its token. One that never
 * does stays here until newer clients need its room, and delays nobody.
 *
 * The TCP transport uses it, and so do MPI's ports, whichever network carries the messages. */
#pragma once

#include "mpi/transport/socket/address.h"
#include "mpi/wireup/peers.h"

/* The first bytes on a connection. */
struct hello {
    struct token token;
    struct peer_name client;
    int32_t client_vci;
    int32_t server_vci;
};

/* Each is for one thread at a time. NULL: see ERR. */
struct token_listener *token_listener_open(char address[PEER_ADDRESS_SIZE], struct error *err);

/* Turns away all who have not been admitted. */
void token_listener_close(struct token_listener *server);

/* Readable when token_listener_admit has work. */
int token_listener_descriptor(const struct token_listener *server);

/* For options that its connections should inherit. */
int token_listener_socket(const struct token_listener *server);

/* How many connections the kernel holds for it, before it ignores further ones. */
int token_listener_backlog(const struct token_listener *server);

enum {
    LISTENER_EMPTY = -1,
    LISTENER_NO_DESCRIPTOR = -2, /* the client stays in the backlog */
};

#define TOO_MANY_CONNECTIONS                                                                       \
    "too many open files for the connections from other nodes; raise ulimit -n"

/* Returns the next connection that has shown the token, or one of the above. */
int token_listener_admit(struct token_listener *server, struct hello *hello);
