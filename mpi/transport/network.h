/* network: the transport that this process uses for peers that do not share its memory. */
#pragma once

#include "mpi/transport/transport.h"

/* Opens it, unless it is open, and returns the address at which peers reach us. NULL: see ERR. */
const char *network_open(struct error *err);

/* NULL while it is not open. */
struct transport_port *network_create_port(struct vci *vci, int vci_index);
