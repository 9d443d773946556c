/* doorbell: wakes a VCI that sleeps. A doorbell is a datagram socket, so that its owner can sleep
 * on it and on the network at once.
 *
 * Whoever changes shared memory rings afterwards. There is no memory fence between the two, as it
 * would slow every message. So a ring can be missed just after the doorbell is armed, and the first
 * sleep after that has to be short. */
#pragma once

#include "mpi/transport/shm/shm_segment.h"

enum {
    DOORBELL_SOCKETS = 4
};

/* A socket's name holds only in the network namespace in which the socket was made. So a rank
 * outside the first rank's namespace adopts sockets that the first rank has made, and makes none
 * itself. That many of its VCIs can be woken. COUNT is 0 for other ranks. */
int doorbell_new_socket(void);
void doorbell_adopt_sockets(const int *fds, int count);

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

/* From now on RING takes the place of the sockets, and a name is whatever its owner has stored. */
void doorbell_redirect(void (*ring)(uint64_t name));

void doorbell_ring_now(struct mailbox *mailbox);

static inline void doorbell_ring(struct mailbox *mailbox)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&mailbox->doorbell, memory_order_relaxed)))
        doorbell_ring_now(mailbox);
}
