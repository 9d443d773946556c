/* cma: cross-memory attach, or the direct copy. It takes a large message straight from the sender's
 * memory to the receiver's, where the kernel allows that. The receiver offers the sender half of
 * the work, and does that half too if the sender has not begun by the time that the first is done.
 */
#pragma once

#include "mpi/transport/shm/shm.h"

/* The half that the sender may copy. */
struct cma_share {
    uint64_t cookie;
    uint64_t from;
    uint64_t to;
    uint64_t size;
};

/* Whether a copy of SIZE bytes is worth sharing. If so, the caller sends SHARE to the peer. */
bool cma_offer(struct shm_wire *wire, uint64_t from, void *to, size_t size,
               struct cma_share *share);

/* SHARE is NULL if none was offered. False if the kernel refused, and TO is not filled. */
bool cma_read(struct shm_wire *wire, uint64_t from, void *to, size_t size,
              const struct cma_share *share);

/* The sender's part, if it is not too late. */
void cma_help(struct shm_wire *wire, const struct cma_share *share);

/* The sender numbers the buffers in its RTS packets, and says here that those up to NUMBER may now
 * be overwritten. So a copy counts only if its buffer is not withdrawn once the copy is done. */
void cma_withdraw(struct shm_port *port, uint64_t number);
bool cma_is_withdrawn(struct shm_wire *wire, uint64_t number);
