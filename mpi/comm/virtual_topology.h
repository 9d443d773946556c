/* virtual_topology: the virtual topology of a communicator. It never changes, so duplicates share
 * it. */
#pragma once

#include "mpi/object/comm.h"
#include "mpi/object/errors.h"

/* Owns its arrays. Those of the other kinds are NULL. */
struct virtual_topology {
    atomic_int references;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
    struct neighbors neighbors;

    int ndims;
    int *dims;
    int *periods;
    int *coordinates; /* ours */

    int *index; /* has an element for each rank */
    int *edges;

    bool weighted;
    int *source_weights;
    int *destination_weights;
};

/* With room for the neighbours. comm_set_topology gives it its first owner. */
struct virtual_topology *topology_create(int kind, int source_count, int destination_count);

/* NULL if it has none. */
static inline struct virtual_topology *comm_topology(const struct comm *comm)
{
    return comm->slots[COMM_SLOT_TOPOLOGY].state;
}

/* For a new COMM. TOPOLOGY may be NULL. */
void comm_set_topology(struct comm *comm, struct virtual_topology *topology);

/* Fails unless COMM has a topology of KIND. */
static inline int topology_check(const struct comm *comm, int kind)
{
    const struct virtual_topology *topology = comm_topology(comm);
    if (topology && topology->kind == kind)
        return MPI_SUCCESS;
    if (kind == MPI_CART)
        return fail(MPI_ERR_TOPOLOGY, "comm has no Cartesian topology");
    return fail(MPI_ERR_TOPOLOGY, "comm has no %sgraph topology",
                kind == MPI_DIST_GRAPH ? "distributed " : "");
}

/* A child of PARENT that has its first SIZE ranks, or NULL at the others. All must call this. */
struct comm *topology_comm_create(struct comm *parent, int size);

/* The caller frees the result. */
int *ints_duplicate(const int *from, int count);

/* Stores as many of the COUNT as TO has ROOM for. The names are those of the parameters. */
int ints_report(const int *from, int count, int *to, const char *name, int room,
                const char *room_name);
