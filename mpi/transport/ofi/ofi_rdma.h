/* ofi_rdma: reads and writes of a peer's registered memory; see ../rdma.h. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"
#include "mpi/transport/rdma.h"

extern HIDDEN const struct rdma_calls ofi_rdma_calls;

/* Gives the provider the next piece, and returns its answer. */
ssize_t ofi_rdma_post(struct ofi_op *op);

/* The provider does not have the piece any more. For a poll. */
void ofi_rdma_complete(struct ofi_op *op);

/* The wire is lost. Each is freed later, by ofi_rdma_complete. */
void ofi_rdma_fail_all(struct ofi_wire *wire);
