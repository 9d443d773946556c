/* intercomm_handshake: how two groups become an intercommunicator. Only their leaders talk to each
 * other, and the groups may be of jobs that have never met. */
#pragma once

#include "mpi/comm/comm_create.h"
#include "mpi/comm/comm_hints.h"

/* The way from one leader to the other. */
struct bridge {
    /* Sends and receives at once. Reports through `fail`. */
    int (*swap)(struct bridge *bridge, const void *out, size_t out_size, void *in, size_t in_size);
};

/* Collective over LOCAL. BRIDGE counts only at the leader, and so does CODE, which is its failure
 * to find one; all members then fail alike. */
int intercomm_handshake_hold(struct comm *local, int leader, struct bridge *bridge, int code,
                             struct comm **intercomm);
