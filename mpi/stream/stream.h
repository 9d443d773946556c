/* stream: MPICH's MPIX_Stream. A stream is a serial context that owns a VCI, which it uses with
 * no lock, and a queue on which work runs later, in order. */
#pragma once

#include "mpi/p2p/vci.h"
#include "mpi/stream/queue.h"

struct stream {
    struct object object;
    struct vci *vci;
    struct gpu_order *gpu; /* NULL for a CPU stream */
    struct queue *queue;   /* NULL until something is enqueued */
    atomic_int comms;      /* that the user has not freed */
    atomic_int requests;   /* from enqueue calls, whose wait has yet to be enqueued */
};

/* NULL is the null stream. */
static inline struct vci *stream_vci(const struct stream *stream)
{
    return stream ? stream->vci : vci_default;
}

/* The one stream of a communicator that is not a multiplex one, or NULL. */
struct stream *stream_of(const struct comm *comm);
