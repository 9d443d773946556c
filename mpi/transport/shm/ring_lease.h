/* ring_lease: which senders have a receiver's rings. The senders decide that alone. Each divides
 * its own small packets into periods. It leases a vacant ring for a wire that carries a fair part
 * of a period's packets, and gives the ring up after a period in which the wire had hardly any. */
#pragma once

#include "mpi/transport/shm/shm.h"

/* For each piece that would have suited a ring, but has gone through the inbox. The wire may have a
 * ring afterwards. */
void ring_lease_consider(struct shm_wire *wire);

/* For those that have gone through rings. In both, any wire of the port may lose its ring. */
void ring_lease_count(struct shm_port *port, uint32_t packets);
