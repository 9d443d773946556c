#include "mpi/wireup/peers.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/wireup/engine_link.h"
#include "mpi/wireup/wireup.h"

#include <stdlib.h>
#include <string.h>

struct job job;

static int *node_of;

struct foreign_peer {
    int peer;
    struct peer_name name;
    int64_t node;
    char *address; /* NULL until we have had its card */
};

/* Guards these, and is taken under any other lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct foreign_peer **entries;
static atomic_int foreign_count;
static struct table entries_by_name;

bool peers_any_foreign(void)
{
    return foreign_count > 0;
}

static struct foreign_peer entry_of(int peer)
{
    pthread_mutex_lock(&mutex);
    struct foreign_peer copy = *entries[peer - job.self.size];
    pthread_mutex_unlock(&mutex);
    return copy;
}

int peers_load(bool is_simulated, struct error *err)
{
    job.id = hash_bytes(bytes_of(job.self.job));
    node_of = memory_zeroed(job.self.size, sizeof *node_of);
    job.node_count =
        is_simulated ? engine_link_open(node_of, err) : wireup_find_nodes(&job.self, node_of, err);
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

/* A job's nodes are numbered from a point that its id chooses at random. */
int64_t peer_node(int peer)
{
    if (UNLIKELY(peer_is_foreign(peer)))
        return entry_of(peer).node;
    return (int64_t)(job.id >> 2) + node_of[peer];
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
    if (UNLIKELY(peer_is_foreign(peer)))
        return entry_of(peer).name;
    return (struct peer_name){job.id, peer};
}

int peer_named(struct peer_name name)
{
    if (name.job == job.id)
        return name.rank >= 0 && name.rank < job.self.size ? (int)name.rank : -1;
    pthread_mutex_lock(&mutex);
    const struct foreign_peer *known = table_get(&entries_by_name, KEY_OF(name));
    pthread_mutex_unlock(&mutex);
    return known ? known->peer : -1;
}

int peer_enrol(struct peer_name name)
{
    if (name.job == job.id)
        return peer_named(name);
    pthread_mutex_lock(&mutex);
    struct foreign_peer *entry = table_get(&entries_by_name, KEY_OF(name));
    if (!entry) {
        entry = memory_zeroed(1, sizeof *entry);
        *entry = (struct foreign_peer){.peer = job.self.size + foreign_count, .name = name};
        table_put(&entries_by_name, KEY_OF(name), entry);
        entries = memory_grow(entries, foreign_count, sizeof(struct foreign_peer *));
        entries[foreign_count++] = entry;
    }
    pthread_mutex_unlock(&mutex);
    return entry->peer;
}

int peer_introduce(const struct peer_card *card)
{
    int peer = peer_enrol(card->name);
    if (!peer_is_foreign(peer))
        return peer;
    pthread_mutex_lock(&mutex);
    struct foreign_peer *entry = entries[peer - job.self.size];
    if (!entry->address) {
        size_t length = strnlen(card->address, sizeof card->address);
        entry->address = text_from_bytes((struct bytes){card->address, length});
        entry->node = card->node;
    }
    pthread_mutex_unlock(&mutex);
    return peer;
}

char *peer_address(int peer, struct error *err)
{
    if (!peer_is_foreign(peer))
        return wireup_get(peer, PEER_ADDRESS_KEY, err);
    const char *address = entry_of(peer).address;
    if (!address)
        error_set(err, "its address is unknown here");
    return address ? text_copy(address) : NULL;
}
