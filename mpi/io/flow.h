/* flow: the user's buffer as the bytes that it is in the file, taken or given in order and in
 * pieces of any length. It packs and converts, a bounded amount at a time. */
#pragma once

#include "mpi/io/datarep.h"

struct flow {
    size_t size; /* in the file */
    struct payload payload;
    size_t moved;                  /* how much of the payload */
    struct conversion *conversion; /* NULL if the representation is native */
};

/* Retains TYPE. Needs flow_close, also after a failure; a zeroed flow accepts that too. */
int flow_open(struct flow *flow, const struct datarep *datarep, const void *buffer, MPI_Count count,
              struct datatype *type, struct fault *fault);
void flow_close(struct flow *flow);

/* Whether the bytes lie at payload.base just as in the file. */
static inline bool flow_is_plain(const struct flow *flow)
{
    return !flow->payload.type && !flow->conversion;
}

int flow_take(struct flow *flow, void *to, size_t length, struct fault *fault);

/* The bytes of an incomplete item wait for the next call. */
int flow_give(struct flow *flow, const void *from, size_t length, struct fault *fault);
