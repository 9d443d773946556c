/* window_rdma: puts and gets that the network carries out, with no batch and no service.
 *
 * A member whose NIC can serve them registers its part, with its service's port, whose thread is
 * there for a provider that has to connect first. A service holds a batch back until the target has
 * finished the last fence and granted the lock. RDMA knows of neither, so it is used only after an
 * answer has shown that both hold. */
#pragma once

#include "mpi/rma/access.h"
#include "mpi/rma/segment.h"

struct request;

/* Registers our part if members on other nodes could use that, and says so in *OWN. Call these two
 * without any lock. */
void window_rdma_open(struct win *win, struct window_member *own);
void window_rdma_close(struct win *win);

/* Starts ACCESS, if RDMA can do it and is the faster way. IS_LARGE says that a batch would not hold
 * it. With REQUEST, it then makes one. Under the lock of the default VCI. */
bool window_rdma_try(struct target_queue *queue, const struct rma_access *access, bool is_large,
                     struct request **request);
