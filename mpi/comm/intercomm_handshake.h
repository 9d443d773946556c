/* intercomm_handshake: how two groups become an intercommunicator. Only their leaders talk to each
 * other, and the groups may be of jobs that have never met. */
#pragma once

#include "mpi/comm/comm_create.h"
#include "mpi/comm/comm_hints.h"

/* How one leader exchanges bytes with the other: by messages, or over a socket. */
struct bridge {
    /* Sends and receives at once. Reports through `fail`. */
    int (*swap)(struct bridge *bridge, const void *out, size_t out_size, void *in, size_t in_size);
};

/* Collective over LOCAL. BRIDGE and CODE are used only at the leader. CODE is its failure to reach
 * the other leader, if any; all members then fail alike. */
int intercomm_handshake(struct comm *local, int leader, struct bridge *bridge, int code,
                        struct comm **intercomm);
