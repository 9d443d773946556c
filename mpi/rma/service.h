/* service: the target's side of operations that come as messages. A progress thread handles their
 * packets on the service VCI. Call these without any lock. */
#pragma once

#include "mpi/rma/window.h"

/* Sets win->service. Takes over COMM, which has the context of the origins' `to_services`. */
int service_start(struct win *win, struct comm *comm);

/* Every origin has completed its packets. Accepts NULL. */
void service_stop(struct service *service);
