/* ports: each is a listener of its own, and its name is the address, token included. So the
 * kernel queues the clients, and refuses them once the port is closed or its owner has gone.
 * These calls report through `fail`. */
#pragma once

#include "mpi/dynamic/leader_socket.h"

int port_open(char name[PEER_ADDRESS_SIZE]);
int port_close(const char *name);
void ports_close_all(void);

/* Waits for a client that is still there. If none comes before DEADLINE, LEADER has the descriptor
 * -1. Otherwise the caller closes that. */
int port_accept(const char *name, int64_t deadline, struct leader_socket *leader);

/* After a failure, LEADER has the descriptor -1. */
int port_connect(const char *name, int64_t deadline, struct leader_socket *leader);

/* intercomm_handshake over LEADER, which it then closes. LEADER and CODE count only at ROOT. */
int port_create_intercomm(struct comm *comm, int root, struct leader_socket *leader, int code,
                          struct comm **intercomm);

/* For the calls in which the members of COMM follow ROOT. */
int port_check_root(const struct comm *comm, int root);
