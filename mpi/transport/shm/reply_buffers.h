/* reply_buffers: shared memory that travels with the piece in it.
 *
 * A core that reads a line which another has written takes it over, and can then write it without
 * asking anyone. So where ranks send about as much as they receive, a piece is fastest in the very
 * memory from which one was read. The receiver of a buffer keeps it for a piece of that size class,
 * to any peer. Each port has a few buffers to lend, which return when a holder has too many. */
#pragma once

#include "mpi/transport/shm/port_memory.h"

/* What one port holds of one size class. Starts zeroed. */
struct reply_buffers {
    uint32_t count;
    uint32_t queued; /* pieces that have come without a buffer, and led to no loan yet */
    uint32_t held[PORT_BUFFERS]; /* the oldest comes first */
};

enum {
    /* A buffer that is lent for nothing costs more than the queue, as its lines are elsewhere. */
    QUEUED_PER_LOAN = 8
};

/* Adds one of that port's own to BUFFERS, which is empty, if it has any left. */
void reply_buffers_lend(struct reply_buffers *buffers, uint32_t port, int size_class);

void reply_buffers_give_back_oldest(struct reply_buffers *buffers, int size_class);

/* Whether a piece should go in a buffer, rather than in a queue's bytes. */
static inline bool reply_buffers_have_one(struct reply_buffers *buffers, uint32_t port,
                                          int size_class)
{
    if (UNLIKELY(buffers->count == 0 && buffers->queued >= QUEUED_PER_LOAN))
        reply_buffers_lend(buffers, port, size_class);
    return buffers->count > 0;
}

static inline uint32_t reply_buffers_take(struct reply_buffers *buffers)
{
    return buffers->held[--buffers->count];
}

/* For each piece that has been read. BUFFER is 0 if it came in none. */
static inline void reply_buffers_keep(struct reply_buffers *buffers, uint32_t buffer,
                                      int size_class)
{
    if (!buffer) {
        buffers->queued += buffers->queued < PORT_BUFFERS * QUEUED_PER_LOAN;
        return;
    }
    if (UNLIKELY(buffers->count == PORT_BUFFERS))
        reply_buffers_give_back_oldest(buffers, size_class);
    buffers->held[buffers->count++] = buffer;
}
