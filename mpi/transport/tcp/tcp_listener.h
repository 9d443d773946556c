/* tcp_listener: a TCP listener, and the callers that have not yet shown its token. A stranger takes
 * a place here until newer callers need it, and holds up nobody. */
#pragma once

#include "mpi/transport/tcp/address.h"
#include "mpi/wireup/peers.h"

/* The first bytes on a connection. Messages follow at once, with no reply. */
struct hello {
    struct token token;
    struct peer_name caller;
    int32_t caller_vci;
    int32_t called_vci;
};

/* Each is for one thread at a time. NULL: see ERR. */
struct tcp_listener *tcp_listener_open(char address[PEER_ADDRESS_SIZE], struct error *err);

/* Turns away all who have not been admitted. */
void tcp_listener_close(struct tcp_listener *server);

/* Readable when tcp_listener_admit has work. */
int tcp_listener_descriptor(const struct tcp_listener *server);

/* Returns the next connection that has shown the token, or -1. */
int tcp_listener_admit(struct tcp_listener *server, struct hello *hello);
