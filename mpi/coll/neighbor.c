/* Collectives along the edges of a virtual topology. */
#include "mpi/api/calls.h"
#include "mpi/coll/schedule/blocks.h"
#include "mpi/object/checks.h"

static int exchange(const struct peer_blocks *out, const struct peer_blocks *in, struct comm *comm,
                    struct form form)
{
    const struct neighbors *neighbors = comm->neighbors;
    if (!neighbors)
        return fail(MPI_ERR_TOPOLOGY, "comm has no virtual topology");
    int code = blocks_check(out, neighbors->destination_count, SIDE_SEND);
    if (code || (code = blocks_check(in, neighbors->source_count, SIDE_RECEIVE)))
        return code;

    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (device_may_be_in_use()) {
        out = blocks_mirror(schedule, out, neighbors->destination_count, BUFFER_READ);
        in = blocks_mirror(schedule, in, neighbors->source_count, BUFFER_UPDATED);
    }
    struct team team = team_of(comm);
    for (int index = 0; index < neighbors->destination_count; index++) {
        struct payload block = blocks_at(out, index);
        if (block.size > 0 && neighbors->destinations[index] != MPI_PROC_NULL)
            schedule_send(schedule, &team, neighbors->destinations[index], block);
    }
    for (int turn = 0; turn < neighbors->source_count; turn++) {
        /* What a rank sends downwards, which is first, comes from above. That tells the two blocks
         * apart when the same rank is on both sides. */
        int index = neighbors->cartesian ? turn ^ 1 : turn;
        struct payload block = blocks_at(in, index);
        if (block.size > 0 && neighbors->sources[index] != MPI_PROC_NULL)
            schedule_receive(schedule, &team, neighbors->sources[index], block);
    }
    return schedule_close(schedule);
}

int mpi_neighbor_allgather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                           void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                           struct comm *comm, struct form form)
{
    struct peer_blocks out = blocks_single(sendbuf, sendcount, sendtype);
    struct peer_blocks in = blocks_regular(recvbuf, recvcount, recvtype);
    return exchange(&out, &in, comm, form);
}

int mpi_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                            void *recvbuf, struct numbers recvcounts, struct numbers displs,
                            struct datatype *recvtype, struct comm *comm, struct form form)
{
    struct peer_blocks out = blocks_single(sendbuf, sendcount, sendtype);
    struct peer_blocks in = blocks_varying(recvbuf, recvcounts, displs, recvtype);
    return exchange(&out, &in, comm, form);
}

int mpi_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                          void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                          struct comm *comm, struct form form)
{
    struct peer_blocks out = blocks_regular(sendbuf, sendcount, sendtype);
    struct peer_blocks in = blocks_regular(recvbuf, recvcount, recvtype);
    return exchange(&out, &in, comm, form);
}

int mpi_neighbor_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                           struct datatype *sendtype, void *recvbuf, struct numbers recvcounts,
                           struct numbers rdispls, struct datatype *recvtype, struct comm *comm,
                           struct form form)
{
    struct peer_blocks out = blocks_varying(sendbuf, sendcounts, sdispls, sendtype);
    struct peer_blocks in = blocks_varying(recvbuf, recvcounts, rdispls, recvtype);
    return exchange(&out, &in, comm, form);
}

int mpi_neighbor_alltoallw(const void *sendbuf, struct numbers sendcounts, const MPI_Aint sdispls[],
                           const struct abi_handles *sendtypes, void *recvbuf,
                           struct numbers recvcounts, const MPI_Aint rdispls[],
                           const struct abi_handles *recvtypes, struct comm *comm, struct form form)
{
    struct peer_blocks out =
        blocks_typed(sendbuf, sendcounts, (struct numbers){sdispls, true}, sendtypes);
    struct peer_blocks in =
        blocks_typed(recvbuf, recvcounts, (struct numbers){rdispls, true}, recvtypes);
    return exchange(&out, &in, comm, form);
}
