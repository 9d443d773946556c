#include "mpi/api/counted/traffic.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpi/api/counted/world_ranks.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table persistent; /* from a request to its traffic */

static uint64_t bytes_in(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

struct call_traffic traffic_of_send(MPI_Count count, MPI_Datatype type, int dest, MPI_Comm comm)
{
    if (dest == MPI_PROC_NULL)
        return NO_TRAFFIC;
    return (struct call_traffic){bytes_in(count, type), world_rank_in_comm(comm, dest),
                                 TRAFFIC_MESSAGE};
}

struct call_traffic traffic_of_access(MPI_Count count, MPI_Datatype type, int target, MPI_Win win)
{
    if (target == MPI_PROC_NULL)
        return NO_TRAFFIC;
    return (struct call_traffic){bytes_in(count, type), world_rank_in_win(win, target),
                                 TRAFFIC_MESSAGE};
}

struct call_traffic traffic_of_file(MPI_Count count, MPI_Datatype type)
{
    return (struct call_traffic){bytes_in(count, type), PEER_NONE, TRAFFIC_OTHER};
}

static int count_destinations(MPI_Comm comm, int rank)
{
    int topology;
    int count = 0;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &count);
        return 2 * count;
    }
    int ignored;
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors_count(comm, rank, &count);
    else
        PMPI_Dist_graph_neighbors_count(comm, &ignored, &count, &ignored);
    return count;
}

static int count_blocks(enum contribution contribution, int root, MPI_Comm comm, int rank)
{
    if (contribution == GIVES_ONE)
        return 1;
    if (contribution == GIVES_ONE_TO_ROOT)
        return root != MPI_ROOT && root != MPI_PROC_NULL;
    if (contribution == GIVES_EACH_NEIGHBOR)
        return count_destinations(comm, rank);
    int is_inter;
    PMPI_Comm_test_inter(comm, &is_inter);
    bool is_root = root == (is_inter ? MPI_ROOT : rank);
    if (contribution == GIVES_ONE_AS_ROOT)
        return is_root;
    if (contribution == GIVES_EACH_PEER_AS_ROOT && !is_root)
        return 0;
    int size;
    if (is_inter && contribution != GIVES_EACH_MEMBER)
        PMPI_Comm_remote_size(comm, &size);
    else
        PMPI_Comm_size(comm, &size);
    return size;
}

static MPI_Count count_of_block(const struct collective_blocks *blocks, int index)
{
    if (blocks->large_counts)
        return blocks->large_counts[index];
    return blocks->counts ? blocks->counts[index] : blocks->count;
}

struct call_traffic traffic_of_collective(enum contribution contribution,
                                          struct collective_blocks blocks, int root, MPI_Comm comm)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    int count = count_blocks(contribution, root, comm, rank);
    if (count == 0)
        return NO_TRAFFIC;
    /* A gather in place gives the rank's own block of the result. */
    int first = contribution == GIVES_ONE || contribution == GIVES_ONE_TO_ROOT ? rank : 0;
    uint64_t bytes = 0;
    MPI_Count elements = 0;
    for (int i = first; i < first + count; i++) {
        if (blocks.types)
            bytes += bytes_in(count_of_block(&blocks, i), blocks.types[i]);
        else
            elements += count_of_block(&blocks, i);
    }
    return (struct call_traffic){bytes + bytes_in(elements, blocks.type), PEER_NONE,
                                 TRAFFIC_COLLECTIVE};
}

void traffic_remember(MPI_Request request, struct call_traffic traffic)
{
    uintptr_t key = (uintptr_t)request;
    struct call_traffic *copy = memory_zeroed(1, sizeof *copy);
    *copy = traffic;
    pthread_mutex_lock(&mutex);
    free(table_put(&persistent, KEY_OF(key), copy));
    pthread_mutex_unlock(&mutex);
}

void traffic_forget(const MPI_Request *request)
{
    if (!request)
        return;
    uintptr_t key = (uintptr_t)*request;
    pthread_mutex_lock(&mutex);
    free(table_remove(&persistent, KEY_OF(key)));
    pthread_mutex_unlock(&mutex);
}

void traffic_count_starts(struct open_call call, int count, const MPI_Request *requests)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < count; i++) {
        uintptr_t key = (uintptr_t)requests[i];
        const struct call_traffic *traffic = table_get(&persistent, KEY_OF(key));
        if (traffic)
            counters_add_traffic(call, *traffic);
    }
    pthread_mutex_unlock(&mutex);
}
