#include "mpi/comm/virtual_topology.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/object/checks.h"

#include <stdlib.h>

struct virtual_topology *topology_create(int kind, int source_count, int destination_count)
{
    struct virtual_topology *topology = memory_zeroed(1, sizeof *topology);
    topology->kind = kind;
    topology->neighbors = (struct neighbors){
        .cartesian = kind == MPI_CART,
        .source_count = source_count,
        .destination_count = destination_count,
        .sources = memory_zeroed(source_count, sizeof(int)),
        .destinations = memory_zeroed(destination_count, sizeof(int)),
    };
    return topology;
}

static void release(struct comm *comm)
{
    struct virtual_topology *topology = comm_topology(comm);
    comm->neighbors = NULL;
    if (atomic_fetch_sub(&topology->references, 1) > 1)
        return;
    free(topology->neighbors.sources);
    free(topology->neighbors.destinations);
    free(topology->dims);
    free(topology->periods);
    free(topology->coordinates);
    free(topology->index);
    free(topology->edges);
    free(topology->source_weights);
    free(topology->destination_weights);
    free(topology);
}

void comm_set_topology(struct comm *comm, struct virtual_topology *topology)
{
    static const struct comm_slot_hooks hooks = {.destroy = release};
    if (!topology)
        return;
    atomic_fetch_add(&topology->references, 1);
    comm->slots[COMM_SLOT_TOPOLOGY] = (struct comm_slot){topology, &hooks};
    comm->neighbors = &topology->neighbors;
}

struct comm *topology_comm_create(struct comm *parent, int size)
{
    uint64_t context = comm_next_context(parent);
    if (parent->rank >= size)
        return NULL;
    if (size == parent->size)
        return comm_create(parent, parent->group, NULL, context);
    int *members = memory_zeroed(size, sizeof *members);
    for (int rank = 0; rank < size; rank++)
        members[rank] = group_peer(parent->group, rank);
    struct group *group = group_create_from(parent->group, members, size);
    struct comm *comm = comm_create(parent, group, NULL, context);
    object_release(group);
    free(members);
    return comm;
}

int *ints_duplicate(const int *from, int count)
{
    int *copy = memory_zeroed(count, sizeof *copy);
    for (int i = 0; i < count; i++)
        copy[i] = from[i];
    return copy;
}

int ints_report(const int *from, int count, int *to, const char *name, int room,
                const char *room_name)
{
    int length = room < count ? room : count;
    int code = check_array(to, name, length, room_name);
    for (int i = 0; i < length && !code; i++)
        to[i] = from[i];
    return code;
}

int mpi_topo_test(struct comm *comm, int *status)
{
    *status = comm_topology(comm) ? comm_topology(comm)->kind : MPI_UNDEFINED;
    return MPI_SUCCESS;
}
