/* network: the transport that this process uses for peers that do not share its memory. */
#pragma once

#include "mpi/transport/transport.h"

/* For MPI_Init. On several nodes it is collective: all ranks agree on a transport, and open it. */
int network_choose(struct error *err);

/* Opens TCP, unless it is open, and returns the address at which peers reach us. NULL: see ERR. */
const char *network_open(struct error *err);

/* NULL while nothing is open. */
struct transport_port *network_create_port(struct vci *vci, int vci_index);
