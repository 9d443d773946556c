/* lobby: a TCP listener, and the callers that have not yet shown its token. A stranger takes a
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

/* Each is for one thread at a time. NULL: see ERR. */
struct lobby *lobby_open(char address[PEER_ADDRESS_SIZE], struct error *err);

/* Turns away all who have not been admitted. */
void lobby_close(struct lobby *lobby);

/* Readable when lobby_admit has work. */
int lobby_descriptor(const struct lobby *lobby);

/* Returns the next connection that has shown the token, or -1. */
int lobby_admit(struct lobby *lobby, struct hello *hello);
