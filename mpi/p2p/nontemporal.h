/* nontemporal: messages inside a node that together are too large to stay in the cache.
 *
 * Storing those past the cache saves reading their destination first. memcpy does that by itself
 * for one large copy, but a ring hands it small pieces. */
#pragma once

#include "mpi/p2p/matching.h"

enum {
    /* Measured with 32 MiB of cache: below this, a receiver that reads its data loses. */
    NONTEMPORAL_MIN = 12 << 20
};

/* Whether RECEIVE, which has just matched, and those posted behind it are that large together. */
bool nontemporal_begins_with(struct matching *matching, const struct transfer *receive);

void nontemporal_copy(char *to, const char *from, size_t length);
