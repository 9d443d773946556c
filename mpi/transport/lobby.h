/* lobby: our TCP listener, and the callers that have not yet shown its token. A stranger takes a
 * place here until newer callers need it, and holds up nobody. */
#pragma once

#include "mpi/transport/address.h"
#include "mpi/wireup/peers.h"

/* The first bytes on a connection. Messages follow at once, with no reply. */
struct hello {
    struct token token;
    struct peer_name caller;
    int32_t caller_channel;
    int32_t called_channel;
};

/* Returns a descriptor that is readable when lobby_admit has work, and the address, to free. */
int lobby_open(char **address, struct error *err);

/* Returns the next connection that has shown the token, or -1. For one thread at a time. */
int lobby_admit(struct hello *hello);
