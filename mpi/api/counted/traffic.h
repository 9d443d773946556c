/* traffic: what a call has sent, from its arguments. The call must have succeeded, so that they are
 * valid. This folder asks only through MPI's own interface, and so works on any library of an ABI.
 */
#pragma once

#include "mpi/counters/counters.h"

#include <mpi.h>

struct call_traffic traffic_of_send(MPI_Count count, MPI_Datatype type, int dest, MPI_Comm comm);
struct call_traffic traffic_of_access(MPI_Count count, MPI_Datatype type, int target, MPI_Win win);
struct call_traffic traffic_of_file(MPI_Count count, MPI_Datatype type);

/* Which blocks of its buffer a rank gives to a collective. */
enum contribution {
    GIVES_ONE,
    GIVES_ONE_TO_ROOT,
    GIVES_ONE_AS_ROOT,
    GIVES_EACH_PEER,
    GIVES_EACH_PEER_AS_ROOT,
    GIVES_EACH_MEMBER, /* of its own group */
    GIVES_EACH_NEIGHBOR,
};

/* An array, if there is one, stands in place of the single value. */
struct collective_blocks {
    MPI_Count count;
    const int *counts;
    const MPI_Count *large_counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

struct call_traffic traffic_of_collective(enum contribution contribution,
                                          struct collective_blocks blocks, int root, MPI_Comm comm);

/* A persistent request's traffic is counted at each start. */
void traffic_remember(MPI_Request request, struct call_traffic traffic);
void traffic_forget(const MPI_Request *request);
void traffic_count_starts(struct open_call call, int count, const MPI_Request *requests);
