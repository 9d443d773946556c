/* address: where a process listens for TCP, as one word that can be published, and how to get
 * there from here. The word holds the token that admits a caller, so only the job may learn it. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    TOKEN_SIZE = 16
};

struct token {
    uint8_t bytes[TOKEN_SIZE];
};

/* Opens a listener, which does not block. Returns it, with its token, and the word to free. */
int address_listen(struct token *token, char **word, struct error *err);

/* Returns a connection, which does not block, and the token to show. The kernel completes it with
 * no help from the other process. */
int address_dial(const char *word, struct token *token, struct error *err);
