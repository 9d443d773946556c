/* on_node: completes operations on a target that the kernel reaches. They are offered to the target
 * first, and what it does not take goes through the kernel. Call these under the lock of the
 * default VCI, and after window_await_fence. */
#pragma once

#include "mpi/rma/batch.h"

/* Applies BATCH from byte START on. Returns the error as batch_apply does, and leaves the answer
 * behind the records. */
int on_node_apply(struct win *win, struct target *target, struct batch *batch, size_t start);

/* Does ACCESS from OFFSET on, in pieces that both sides copy at the same time. A plain put or get
 * goes through the kernel at once where that proves faster. Returns the class of the first error.
 */
int on_node_perform(struct win *win, struct target *target, const struct rma_access *access,
                    size_t offset);
