#include "mpi/wireup/peers.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/wireup/wireup.h"

#include <stdlib.h>

struct job job;

static int *node_of;

int peers_load(struct error *err)
{
    job.id = hash_bytes(bytes_of(job.self.job));
    node_of = memory_zeroed(job.self.size, sizeof *node_of);
    job.node_count = wireup_find_nodes(&job.self, node_of, err);
    if (job.node_count < 0)
        return -1;
    for (int rank = 0; rank < job.self.size; rank++) {
        if (node_of[rank] != node_of[job.self.rank])
            continue;
        if (rank == job.self.rank)
            job.local_rank = job.local_size;
        job.local_peers = memory_grow(job.local_peers, job.local_size, sizeof *job.local_peers);
        job.local_peers[job.local_size++] = rank;
    }
    return 0;
}

int peer_node(int peer)
{
    return node_of[peer];
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int peer_local_rank(int peer)
{
    const int *found = bsearch(&peer, job.local_peers, job.local_size, sizeof peer, compare_ints);
    return found ? (int)(found - job.local_peers) : -1;
}

struct peer_name peer_name_of(int peer)
{
    return (struct peer_name){job.id, peer};
}

int peer_named(struct peer_name name)
{
    bool known = name.job == job.id && name.rank >= 0 && name.rank < job.self.size;
    return known ? (int)name.rank : -1;
}
