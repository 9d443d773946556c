/* transfer_request: a request that stands for one transfer. */
#pragma once

#include "mpi/p2p/request.h"

int transfer_request_cancel(struct request *request);
void transfer_request_finished(struct transfer *transfer);

/* Under the VCI's lock. The transfer is ready to start. */
static inline struct request *transfer_request_create(const struct request_class *class,
                                                      struct comm *comm, int rank, int tag,
                                                      struct payload payload)
{
    struct request *request = request_create(class, comm->vci, comm);
    request->type = object_retain(payload.type);
    transfer_init(&request->transfer, comm, CONTEXT_USER, rank, tag, payload);
    request->transfer.finished = transfer_request_finished;
    request->transfer.revocation = REVOKE_IF_CHEAP;
    return request;
}

/* For one that runs once. */
extern HIDDEN const struct request_class transfer_request_class;

/* For a persistent one. Takes the lock itself. */
int transfer_request_prepare(const struct request_class *class, struct comm *comm, int rank,
                             int tag, struct payload payload, struct request **request);
