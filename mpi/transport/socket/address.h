/* address: where a process listens for TCP, as one word that can be published, and which of its
 * hosts to try first from here. The word holds the token that admits a client, so it is a secret.
 */
#pragma once

#include "base/dial.h"
#include "mpi/wireup/peers.h"

enum {
    TOKEN_SIZE = 16,
};

struct token {
    uint8_t bytes[TOKEN_SIZE];
};

/* Opens a listener within the job's range of ports. Returns it, with a new token. */
int address_listen(struct token *token, char word[PEER_ADDRESS_SIZE], struct error *err);

struct address_dial {
    struct dial dial;
    struct token token; /* to show once connected */
    uint64_t node;      /* the same for all listeners that have the same hosts */
};

/* Sets up a dial with no epoll set, for dial_advance. The host that last worked for that node comes
 * first, then those in our own subnets, fastest link first, and then the rest. */
int address_prepare_dial(const char *word, struct address_dial *result, struct error *err);

/* After DIAL_CONNECTED: returns the connection, and remembers its host. */
int address_take_connection(struct address_dial *dial);
