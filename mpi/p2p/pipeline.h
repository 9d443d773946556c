/* pipeline: the rest of a rendezvous, for a large message from or to GPU memory. The receiver
 * answers the RTS with an offer, and the data goes in chunks by the first of these that both sides
 * can use:
 *
 *   IPC        The sender maps the receiver's buffer, and copies all into it.
 *   ring       The sender copies each chunk to the receiver's ring in the node's shared memory, and
 *              the receiver copies it from there. See shm/staging_ring.h.
 *   messages   Each side copies between its buffer and pinned memory of its own.
 *
 * Each chunk is a rendezvous in a context of its own. It is empty if the data is in place already.
 */
#pragma once

#include "mpi/p2p/transfer.h"

struct packet;
struct rts;

/* Of one endpoint. */
struct pipelines {
    int count;
    int offered;      /* those that we receive, and that have begun */
    bool refuses_ipc; /* the peer could not map a buffer of ours */
};

/* Where a sender's data lies. */
enum send_memory {
    SEND_MEMORY_HOST,
    SEND_MEMORY_DEVICE,
    SEND_MEMORY_DEVICE_CONTIGUOUS,
};

enum send_memory pipeline_classify(const struct transfer *send);

/* RECEIVE has matched RTS, has its outcome, and is among its endpoint's transfers. */
bool pipeline_suits(const struct transfer *receive, const struct rts *rts);
void pipeline_accept(struct transfer *receive, const struct rts *rts);

/* For PACKET_OFFER, which is the answer for SEND. */
void pipeline_handle_offer(struct transfer *send, const struct packet *header, const void *payload);

/* transfer_detach, in TRANSFER_PIPELINED. */
void pipeline_detach(struct transfer *send);
