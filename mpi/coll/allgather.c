#include "mpi/api/calls.h"
#include "mpi/coll/plans.h"
#include "mpi/coll/shared.h"

enum {
    /* Below this average size of a block, the latency of a ring's many steps would dominate. */
    RING_BLOCK_MIN = 8192
};

static void ring(struct schedule *schedule, const struct team *team, struct payload own,
                 const struct blocks *all)
{
    for (int step = 0; step < team->size - 1; step++) {
        int place = team_shift(team, team->place, -step);
        struct payload leaving = step == 0 ? own : blocks_at(all, place);
        struct payload coming = blocks_at(all, team_shift(team, place, -1));
        schedule_receive(schedule, team, team_shift(team, team->place, -1), coming);
        schedule_send(schedule, team, team_shift(team, team->place, 1), leaving);
        schedule_wait(schedule);
    }
    schedule_copy(schedule, blocks_at(all, team->place), own);
}

/* Of COUNT blocks from FIRST on, around the ring. */
static size_t size_of_run(const struct team *team, const struct blocks *all, int first, int count)
{
    if (all->kind == BLOCKS_REGULAR)
        return count * blocks_size(all);
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += blocks_at(all, team_shift(team, first, i)).size;
    return size;
}

/* PACKED has every block, from FIRST on around the ring. */
static void unpack(struct schedule *schedule, const struct team *team, const struct blocks *all,
                   struct payload packed, int first)
{
    if (all->kind == BLOCKS_REGULAR) {
        struct payload upper = blocks_range(all, first, team->size - first);
        struct payload lower = blocks_range(all, 0, first);
        schedule_copy(schedule, upper, payload_slice(packed, 0, upper.size));
        schedule_copy(schedule, lower, payload_slice(packed, upper.size, lower.size));
        return;
    }
    size_t offset = 0;
    for (int i = 0; i < team->size; i++) {
        struct payload block = blocks_at(all, team_shift(team, first, i));
        schedule_copy(schedule, block, payload_slice(packed, offset, block.size));
        offset += block.size;
    }
}

/* Bruck's algorithm: the run of blocks that we have, which begins with ours, doubles each step. */
static void bruck(struct schedule *schedule, const struct team *team, struct payload own,
                  const struct blocks *all, size_t total)
{
    struct payload packed = schedule_scratch(schedule, total);
    size_t held = blocks_at(all, team->place).size;
    schedule_copy(schedule, payload_slice(packed, 0, held), own);
    for (int have = 1, count; have < team->size; have += count) {
        count = have < team->size - have ? have : team->size - have;
        int from = team_shift(team, team->place, have);
        size_t coming = size_of_run(team, all, from, count);
        schedule_receive(schedule, team, from, payload_slice(packed, held, coming));
        schedule_send(schedule, team, team_shift(team, team->place, -have),
                      payload_slice(packed, 0, size_of_run(team, all, team->place, count)));
        schedule_wait(schedule);
        held += coming;
    }
    unpack(schedule, team, all, packed, team->place);
}

static void plan_intra(struct schedule *schedule, struct comm *comm, struct payload own,
                       const struct blocks *all)
{
    struct team team = team_of(comm);
    size_t total = blocks_total_size(all, team.size);
    if (total == 0 ||
        (all->kind == BLOCKS_REGULAR && shared_allgather(schedule, layout_of(comm), &own, all)))
        return;
    if (team.size <= 3 || total / team.size >= RING_BLOCK_MIN)
        ring(schedule, &team, own, all);
    else
        bruck(schedule, &team, own, all, total);
    schedule_rejoin(schedule);
}

/* Only the other group knows the sizes of our blocks, so its rank 0 collects them. */
static void plan_inter(struct schedule *schedule, struct comm *comm, struct payload own,
                       const struct blocks *all)
{
    struct team remote = team_of(comm);
    size_t total = blocks_total_size(all, remote.size);
    struct payload packed = schedule_scratch(schedule, total);
    size_t offset = 0;
    for (int rank = 0; rank < remote.size && comm->rank == 0; rank++) {
        size_t size = blocks_at(all, rank).size;
        if (size > 0)
            schedule_receive(schedule, &remote, rank, payload_slice(packed, offset, size));
        offset += size;
    }
    if (own.size > 0)
        schedule_send(schedule, &remote, 0, own);
    schedule_wait(schedule);
    if (total == 0)
        return;
    plan_bcast(schedule, comm->local, packed, 0);
    unpack(schedule, &remote, all, packed, 0);
}

static int allgather(const struct blocks *own, const struct blocks *all, struct comm *comm,
                     struct form form)
{
    bool is_inter = comm_is_inter(comm);
    bool in_place = own->buffer == MPI_IN_PLACE && !is_inter;
    int code = blocks_check(all, comm->peers->size, SIDE_RECEIVE);
    if (!code && !in_place)
        code = blocks_check(own, 1, SIDE_SEND);
    if (!code && !in_place && !is_inter)
        code = blocks_check_apart(own, all, comm->rank);
    if (code)
        return code;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (!in_place && !is_inter && all->kind == BLOCKS_REGULAR)
        in_place = !blocks_are_alike(schedule, own, all);
    struct payload given = in_place ? blocks_at(all, comm->rank) : blocks_at(own, 0);
    if (is_inter)
        plan_inter(schedule, comm, given, all);
    else
        plan_intra(schedule, comm, given, all);
    return schedule_close(schedule);
}

int mpi_allgather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                  void *recvbuf, MPI_Count recvcount, struct datatype *recvtype, struct comm *comm,
                  struct form form)
{
    struct blocks own = blocks_single(sendbuf, sendcount, sendtype);
    struct blocks all = blocks_regular(recvbuf, recvcount, recvtype);
    return allgather(&own, &all, comm, form);
}

int mpi_allgatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                   void *recvbuf, struct numbers recvcounts, struct numbers displs,
                   struct datatype *recvtype, struct comm *comm, struct form form)
{
    struct blocks own = blocks_single(sendbuf, sendcount, sendtype);
    struct blocks all = blocks_varying(recvbuf, recvcounts, displs, recvtype);
    return allgather(&own, &all, comm, form);
}
