/* ofi_queue: hands a wire's operations to the provider, and takes in the completions.
 *
 * A provider may refuse an operation for now, and may not move one that it has accepted until its
 * completion queue is read. So a port needs polls while anything is unfinished. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

/* Adds OP to the wire's unposted operations. It is unfinished from now until ofi_queue_finish. */
void ofi_queue_add(struct ofi_wire *wire, struct ofi_op *op, enum ofi_op_kind kind);

/* The same for the next piece of one that is unfinished already. */
void ofi_queue_again(struct ofi_op *op);

void ofi_queue_finish(struct ofi_port *port);

/* Posts what the provider will take. These two return whether anything moved. */
bool ofi_queue_post(struct ofi_wire *wire);

/* Frees the frames that have been sent, and puts other completions in the port's `done`. It calls
 * nothing in p2p/ that a send may not. */
bool ofi_queue_reap(struct ofi_port *port);

/* The wire is lost. What the provider has is no longer waited for. */
void ofi_queue_drop(struct ofi_wire *wire);
