/* doorbell: wakes a VCI that sleeps. A doorbell is a datagram socket, so that its owner can sleep
 * on its TCP connections too.
 *
 * Whoever changes shared memory rings afterwards. There is no memory fence between the two, as it
 * would slow every message; so a sleeper that has just hung its doorbell out first takes a short
 * nap.
 */
#pragma once

#include "mpi/transport/shm/shm_segment.h"

/* Starts zeroed. */
struct doorbell {
    int fd;
    uint64_t name;
};

/* Asks to be woken. False if that request already stood, or if the process is out of descriptors;
 * then the doorbell has no name, and its `fd` is -1. */
bool doorbell_arm(struct doorbell *doorbell, struct mailbox *mailbox);

/* Forgets the rings so far. */
void doorbell_drain(const struct doorbell *doorbell);

void doorbell_ring_now(struct mailbox *mailbox);

static inline void doorbell_ring(struct mailbox *mailbox)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&mailbox->doorbell, memory_order_relaxed)))
        doorbell_ring_now(mailbox);
}
