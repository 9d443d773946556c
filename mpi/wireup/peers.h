/* peers: the processes that we can talk to. Inside this process each has a number, its peer
 * number, which for the members of our own job is their rank. Those of other jobs, the foreign
 * peers, follow in the order in which we meet them. Between processes each has a name. */
#pragma once

#include "mpi/util/threads.h"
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

#define PEER_ADDRESS_KEY "tcp"

enum {
    PEER_ADDRESS_SIZE = 256
};

/* A business card: what a process gives to those of another job, so that they can reach it. */
struct peer_card {
    struct peer_name name;
    int64_t node;
    char address[PEER_ADDRESS_SIZE];
};

static inline bool peer_is_foreign(int peer)
{
    return peer >= job.self.size;
}

/* Whether we have ever had a foreign peer. */
bool peers_any_foreign(void);

/* Asks the launcher, which is open, for the node of each rank; or the engine of a simulation. */
int peers_load(bool is_simulated, struct error *err);

/* Peers share memory if they have the same node number, which those of different jobs never have.
 * It is not negative, and every process gives a node the same. */
int64_t peer_node(int peer);

/* Its index in job.local_peers, or -1. */
int peer_local_rank(int peer);

struct peer_name peer_name_of(int peer);

/* The peer number, or -1 if that process is unknown here. */
int peer_named(struct peer_name name);

/* The same, but a foreign process that is unknown gets a number. */
int peer_enrol(struct peer_name name);

/* The same, and keeps the rest of the card. */
int peer_introduce(const struct peer_card *card);

/* Where a peer that does not share our memory listens. The caller frees it. NULL: see ERR. */
char *peer_address(int peer, struct error *err);
