/* address: where a process listens for TCP, as one word that can be published, and how to get
 * there from here. The word holds the token that admits a caller, so it is a secret. */
#pragma once

#include "base/error.h"
#include "mpi/wireup/peers.h"

#include <stdint.h>

enum {
    TOKEN_SIZE = 16,
    ADDRESS_PATIENCE_MS = 60000,
};

struct token {
    uint8_t bytes[TOKEN_SIZE];
};

/* Opens a listener, which does not block. Returns it, with a new token. */
int address_listen(struct token *token, char word[PEER_ADDRESS_SIZE], struct error *err);

/* Returns a connection, which does not block, and the token to show. The kernel completes it with
 * no help from the other process. A host that stays silent gets up to PATIENCE_MS. */
int address_dial(const char *word, int backoff_ms, struct token *token, struct error *err);
