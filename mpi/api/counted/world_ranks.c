#include "mpi/api/counted/world_ranks.h"

#include "base/memory.h"
#include "mpi/counters/counters.h"

#include <pthread.h>

/* A library from before MPI-4 lacks it. */
#pragma weak PMPI_Group_from_session_pset

enum {
    CACHE_SIZE = 1024
};

/* A translation may search a whole group, which is too slow for every message. */
static struct translation {
    uint64_t generation;
    uintptr_t handle;
    int rank;
    int world_rank;
} in_comms[CACHE_SIZE], in_wins[CACHE_SIZE];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t generation = 1;
static MPI_Session *sessions;
static size_t session_count;

/* Frees GROUP. */
static int translate(MPI_Group group, int rank)
{
    MPI_Group world;
    if (session_count > 0)
        PMPI_Group_from_session_pset(sessions[0], "mpi://WORLD", &world);
    else
        PMPI_Comm_group(MPI_COMM_WORLD, &world);
    int world_rank;
    PMPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
    PMPI_Group_free(&world);
    PMPI_Group_free(&group);
    return world_rank == MPI_UNDEFINED ? PEER_NONE : world_rank;
}

/* False if the slot is new, and the caller has to fill in the world rank. */
static bool find(struct translation *cache, uintptr_t handle, int rank, struct translation **slot)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    *slot = &cache[((handle * golden_ratio >> 32) + (uint32_t)rank) % CACHE_SIZE];
    if ((*slot)->generation == generation && (*slot)->handle == handle && (*slot)->rank == rank)
        return true;
    **slot = (struct translation){generation, handle, rank, PEER_NONE};
    return false;
}

static MPI_Group peers_of(MPI_Comm comm)
{
    int is_inter;
    MPI_Group group;
    PMPI_Comm_test_inter(comm, &is_inter);
    if (is_inter)
        PMPI_Comm_remote_group(comm, &group);
    else
        PMPI_Comm_group(comm, &group);
    return group;
}

int world_rank_in_comm(MPI_Comm comm, int rank)
{
    if (comm == MPI_COMM_WORLD)
        return rank;
    if (!counters_want_peers())
        return PEER_NONE;
    struct translation *slot;
    pthread_mutex_lock(&mutex);
    if (!find(in_comms, (uintptr_t)comm, rank, &slot))
        slot->world_rank = translate(peers_of(comm), rank);
    int world_rank = slot->world_rank;
    pthread_mutex_unlock(&mutex);
    return world_rank;
}

int world_rank_in_win(MPI_Win win, int rank)
{
    if (!counters_want_peers())
        return PEER_NONE;
    struct translation *slot;
    pthread_mutex_lock(&mutex);
    if (!find(in_wins, (uintptr_t)win, rank, &slot)) {
        MPI_Group group;
        PMPI_Win_get_group(win, &group);
        slot->world_rank = translate(group, rank);
    }
    int world_rank = slot->world_rank;
    pthread_mutex_unlock(&mutex);
    return world_rank;
}

void world_ranks_forget(void)
{
    pthread_mutex_lock(&mutex);
    generation++;
    pthread_mutex_unlock(&mutex);
}

void world_ranks_add_session(MPI_Session session)
{
    pthread_mutex_lock(&mutex);
    sessions = memory_resize(sessions, session_count + 1, sizeof(MPI_Session));
    sessions[session_count++] = session;
    pthread_mutex_unlock(&mutex);
}

void world_ranks_remove_session(const MPI_Session *session)
{
    pthread_mutex_lock(&mutex);
    generation++; /* its communicators go with it */
    for (size_t i = 0; session && i < session_count; i++) {
        if (sessions[i] == *session)
            sessions[i] = sessions[--session_count];
    }
    pthread_mutex_unlock(&mutex);
}
