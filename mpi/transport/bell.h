/* bell: wakes a channel that sleeps. A bell is a datagram socket, so that its owner can sleep on
 * its TCP connections too.
 *
 * Whoever changes shared memory rings afterwards. There is no memory fence between the two, as it
 * would slow every message; so a sleeper that has just hung its bell out first takes a short nap.
 */
#pragma once

#include "mpi/transport/node.h"

/* Starts zeroed. */
struct bell {
    int fd;
    uint64_t name;
};

/* Asks to be woken. False if that request already stood, or if the process is out of descriptors;
 * then the bell has no name, and its `fd` is -1. */
bool bell_hang_out(struct bell *bell, struct door *door);

/* Forgets the rings so far. */
void bell_silence(const struct bell *bell);

void bell_ring_now(struct door *door);

static inline void bell_ring(struct door *door)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&door->bell, memory_order_relaxed)))
        bell_ring_now(door);
}
