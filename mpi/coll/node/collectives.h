/* collectives: what the rest of the library needs to know of them. */
#pragma once

#include "mpi/object/comm.h"

/* Frees comm->coll. Sends no message, and may be called under the VCI's lock. */
void collectives_destroy(struct comm *comm);
