/* transfer: one send or one receive. This is how the rest of the library moves a message.
 * Every call is made under the lock of the communicator's VCI. */
#pragma once

#include "base/list.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/comm.h"
#include "mpi/object/status.h"

enum transfer_state {
    TRANSFER_DONE,
    TRANSFER_POSTED,   /* a receive that no message has matched */
    TRANSFER_HELD,     /* a send that waits to hear whether it gets more credit, or is deferred */
    TRANSFER_RTS_SENT, /* a send that waits for its receive */
    TRANSFER_MOVING,
    TRANSFER_RDMA,      /* the network may be reading or writing its buffer */
    TRANSFER_PIPELINED, /* see pipeline.h; it is in no list */
};

/* Whether a send that no receive has matched can be taken back. See revocable.h for the cost. */
enum revocation {
    REVOKE_NEVER,
    REVOKE_IF_CHEAP,
    REVOKE_ALWAYS,
};

/* From when on the sender of an RTS can no longer cancel it. See revocable.h. */
enum terms {
    TERMS_FIRM,    /* already */
    TERMS_CLAIM,   /* when the receiver claims it in shared memory before the sender does */
    TERMS_CONFIRM, /* when the receiver has asked, and the sender has confirmed it */
    TERMS_ASKED,   /* the same, at a receiver that waits for the answer */
};

/* Its owner may put it anywhere, and keeps it, the communicator, the buffer and the type alive
 * until it is done. Once done it can be started again. */
struct transfer {
    struct payload payload;
    struct comm *comm;
    uint64_t context;
    int rank; /* in comm->peers, MPI_PROC_NULL, or for a receive MPI_ANY_SOURCE */
    int tag;
    /* If set, called when it is done, which may be before its start returns. May free it. */
    void (*finished)(struct transfer *transfer);

    /* If not 0, a message for this receive lands so many bytes into the buffer for each unit of its
     * tag. The buffer is contiguous, and the payload is cut to that part when the message matches.
     */
    size_t tag_stride;

    enum revocation revocation;
    /* A promise that a send without it follows at once for the same peer, or a poll. A small
     * message for another node is then copied, and leaves in one write with what follows. */
    bool more_follows;

    enum transfer_state state;
    struct outcome outcome;

    /* The rest is private to p2p/. */
    bool is_send;
    bool is_synchronous;
    bool lacks_credit; /* these three only in TRANSFER_RTS_SENT */
    enum terms terms;
    uint64_t serial;
    void (*finished_for_owner)(struct transfer *transfer); /* see background_send.c */
    struct list_link link;
    union {
        uint64_t order;            /* while posted; 0 unless it is in an index of matching's */
        struct endpoint *endpoint; /* later */
    };
    union {
        struct list_link in_index;
        struct queued *queued;      /* the packet in the backlog, of a send in TRANSFER_MOVING */
        struct rdma_region *region; /* of a receive in TRANSFER_RDMA */
        struct pipeline *pipeline;  /* in TRANSFER_PIPELINED */
        uint64_t receive_cookie;    /* of a send in TRANSFER_RDMA */
    };
};

static inline void transfer_init(struct transfer *transfer, struct comm *comm, enum context_use use,
                                 int rank, int tag, struct payload payload)
{
    transfer->payload = payload;
    transfer->comm = comm;
    transfer->context = comm->context + use;
    transfer->rank = rank;
    transfer->tag = tag;
    transfer->finished = NULL;
    transfer->tag_stride = 0;
    transfer->revocation = REVOKE_NEVER;
    transfer->more_follows = false;
    transfer->state = TRANSFER_DONE;
    transfer->is_send = false;
}

static inline bool transfer_is_done(const struct transfer *transfer)
{
    return transfer->state == TRANSFER_DONE;
}

/* Whether it stands for a request of the user's, since only those can be cancelled. */
static inline bool transfer_has_request(const struct transfer *transfer)
{
    return transfer->revocation != REVOKE_NEVER;
}

/* None of these waits, though a send may finish other transfers. A failure shows in the outcome. */
void transfer_send(struct transfer *transfer);
void transfer_send_synchronously(struct transfer *transfer);
void transfer_receive(struct transfer *transfer);

/* A standard send after whose start the buffer is free. Unless it has gone at once, it goes on from
 * a copy in ROOM. */
void transfer_send_buffered(struct transfer *transfer, char *room);

/* A send is done after this as after transfer_detach, and so is a receive that nothing has matched.
 * The outcome says whether the message was stopped. If not, all of it goes on. */
void transfer_cancel(struct transfer *transfer);

/* Whether it waits for the next poll, in which it may turn out that nobody can cancel it. */
static inline bool transfer_is_deferred(const struct transfer *transfer)
{
    return transfer->state == TRANSFER_HELD && transfer->is_synchronous;
}

/* Makes a send done at once. What is left of it goes on from a copy. But an RDMA cannot be taken
 * back, so a send in TRANSFER_RDMA is done when that is. */
void transfer_detach(struct transfer *send);

/* Makes progress until it is done. */
void transfer_wait(struct transfer *transfer);
/* For a server that ends: cancels a receive that nothing has matched, and then waits. */
void transfer_stop(struct transfer *transfer);

/* Sends and receives a message, and waits for both. Either rank may be MPI_PROC_NULL. Unlike the
 * above it takes the lock itself, and reports through `fail`. */
int transfer_exchange(struct comm *comm, enum context_use use, int tag, int dest,
                      struct payload out, int source, struct payload in);

/* MPI_SUCCESS, or the error through `fail`. */
int outcome_explain(const struct outcome *outcome) __attribute__((cold));

static inline int outcome_result(const struct outcome *outcome)
{
    return UNLIKELY(outcome->error) ? outcome_explain(outcome) : MPI_SUCCESS;
}
