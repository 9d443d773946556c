/* port_reservation: keeps a TCP port of this node free for a server that a rank will start.
 *
 * A socket is bound to the port and does not listen. The kernel then gives the port to nobody who
 * asks for any free one, but a server that sets SO_REUSEADDR can still listen there. Another proxy
 * could bind it too, so each also takes an abstract Unix socket that is named after the port. */
#pragma once

#include "base/socket.h"

/* Starts zeroed. */
struct port_reservation {
    uint16_t port; /* 0 if there is none */
    int socket;
    int lock;
};

/* Reserves a port of RANGE. A failure leaves its cause in errno. */
int port_reservation_make(struct port_reservation *reservation, struct port_range range);
void port_reservation_free(struct port_reservation *reservation);
