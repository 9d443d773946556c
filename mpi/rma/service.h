/* service: the target's side of batches that come as messages, whatever the program is doing. They
 * are handled on the service VCI; see progress_thread.h. */
#pragma once

#include "mpi/rma/window.h"

/* Sets win->service. Takes over COMM, which has the context of the origins' `to_services`. Call
 * this and service_stop without any lock. */
int service_start(struct win *win, struct comm *comm);

/* Every origin has had its last answer. Accepts NULL. */
void service_stop(struct service *service);
