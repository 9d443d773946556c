/* peers: the processes that we can talk to. Inside this process each has a number, its peer
 * number, which for the members of our own job is their rank. Between processes it has a name. */
#pragma once

#include "mpi/core/threads.h"
#include "mpi/wireup/launcher.h"

#include <stdint.h>

struct job {
    struct identity self;
    uint64_t id; /* a hash of its name */
    int node_count;
    int local_size; /* of our node */
    int local_rank;
    int *local_peers;
};

extern HIDDEN struct job job;

struct peer_name {
    uint64_t job;
    int64_t rank;
};

/* Learns from the launcher, which is open, who is where. */
int peers_load(struct error *err);

/* Peers share memory if they have the same node number. */
int peer_node(int peer);

/* Its place in job.local_peers, or -1. */
int peer_local_rank(int peer);

struct peer_name peer_name_of(int peer);

/* The peer number, or -1 if that process is unknown here. */
int peer_named(struct peer_name name);
