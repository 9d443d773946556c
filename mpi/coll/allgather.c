/* MPI_Allgather and MPI_Allgatherv: by a ring, by Bruck's algorithm, or through the nodes'
 * leaders. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"

enum {
    /* Below this average size of a block, the latency of a ring's many steps would dominate. */
    RING_BLOCK_MIN = 8192
};

static struct payload block_of(const struct peer_blocks *all, const struct team *team, int member)
{
    return blocks_at(all, team_comm_rank(team, member));
}

static void ring(struct schedule *schedule, const struct team *team, struct payload own,
                 const struct peer_blocks *all)
{
    for (int step = 0; step < team->size - 1; step++) {
        int member = team_shift(team, team->rank, -step);
        struct payload outgoing = step == 0 ? own : block_of(all, team, member);
        struct payload incoming = block_of(all, team, team_shift(team, member, -1));
        schedule_send(schedule, team, team_shift(team, team->rank, 1), outgoing);
        schedule_receive(schedule, team, team_shift(team, team->rank, -1), incoming);
        if (step < team->size - 2)
            schedule_wait(schedule);
    }
    /* While the last messages are on their way. */
    schedule_copy(schedule, block_of(all, team, team->rank), own);
    schedule_wait(schedule);
}

/* Of COUNT blocks from FIRST on, around the ring. */
static size_t size_of_run(const struct team *team, const struct peer_blocks *all, int first,
                          int count)
{
    if (all->kind == BLOCKS_REGULAR)
        return count * blocks_size(all);
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += block_of(all, team, team_shift(team, first, i)).size;
    return size;
}

/* PACKED has every block, from FIRST on around the ring. Adjacent blocks take one copy. */
static void unpack(struct schedule *schedule, const struct team *team,
                   const struct peer_blocks *all, struct payload packed, int first)
{
    bool is_regular = all->kind == BLOCKS_REGULAR;
    size_t offset = 0;
    for (int i = 0, count; i < team->size; i += count) {
        int rank = team_comm_rank(team, team_shift(team, first, i));
        for (count = 1; is_regular && i + count < team->size; count++)
            if (team_comm_rank(team, team_shift(team, first, i + count)) != rank + count)
                break;
        struct payload run = is_regular ? blocks_range(all, rank, count) : blocks_at(all, rank);
        schedule_copy(schedule, run, payload_slice(packed, offset, run.size));
        offset += run.size;
    }
}

/* Bruck's algorithm: the run of blocks that we have, which begins with ours, doubles each step. */
static void bruck(struct schedule *schedule, const struct team *team, struct payload own,
                  const struct peer_blocks *all, size_t total)
{
    struct payload packed = schedule_scratch(schedule, total);
    size_t held = block_of(all, team, team->rank).size;
    schedule_copy(schedule, payload_slice(packed, 0, held), own);
    for (int have = 1, count; have < team->size; have += count) {
        count = have < team->size - have ? have : team->size - have;
        int from = team_shift(team, team->rank, have);
        size_t incoming = size_of_run(team, all, from, count);
        schedule_send(schedule, team, team_shift(team, team->rank, -have),
                      payload_slice(packed, 0, size_of_run(team, all, team->rank, count)));
        schedule_receive(schedule, team, from, payload_slice(packed, held, incoming));
        schedule_wait(schedule);
        held += incoming;
    }
    unpack(schedule, team, all, packed, team->rank);
}

static bool has_long_blocks(const struct team *team, size_t total)
{
    return total / team->size >= RING_BLOCK_MIN;
}

/* ALL is indexed by ranks of the communicator, not by members of TEAM. */
static void team_allgather(struct schedule *schedule, const struct team *team, struct payload own,
                           const struct peer_blocks *all, size_t total)
{
    if (team->size <= 3 || has_long_blocks(team, total))
        ring(schedule, team, own, all);
    else
        bruck(schedule, team, own, all, total);
}

/* Divides PACKED, which is in the order of `by_node`, into one block for each leader. */
static struct peer_blocks blocks_of_nodes(struct schedule *schedule,
                                          const struct hierarchy *hierarchy,
                                          const struct peer_blocks *all, struct payload packed)
{
    const struct team *everyone = &hierarchy->by_node;
    MPI_Count *sizes = schedule_allocate(schedule, everyone->size * sizeof *sizes);
    MPI_Count *offsets = schedule_allocate(schedule, everyone->size * sizeof *offsets);
    MPI_Count offset = 0;
    for (int member = 0, nodes = 0, leader = 0; member < everyone->size; member++) {
        int rank = team_comm_rank(everyone, member);
        if (nodes < hierarchy->leaders.size && rank == team_comm_rank(&hierarchy->leaders, nodes)) {
            nodes++;
            leader = rank;
            offsets[leader] = offset;
        }
        offset += (MPI_Count)blocks_at(all, rank).size;
        sizes[leader] = offset - offsets[leader];
    }
    return blocks_varying(packed.base, (struct numbers){sizes, true},
                          (struct numbers){offsets, true}, datatype_named(MPI_BYTE));
}

static void gather_as_leader(struct schedule *schedule, const struct hierarchy *hierarchy,
                             struct payload own, const struct peer_blocks *all,
                             struct payload packed)
{
    struct peer_blocks nodes = blocks_of_nodes(schedule, hierarchy, all, packed);
    struct payload ours = block_of(&nodes, &hierarchy->leaders, hierarchy->leaders.rank);
    size_t offset = 0;
    for (int member = 0; member < hierarchy->node.size; member++) {
        struct payload part =
            payload_slice(ours, offset, block_of(all, &hierarchy->node, member).size);
        if (member == 0)
            schedule_copy(schedule, part, own);
        else
            schedule_receive(schedule, &hierarchy->node, member, part);
        offset += part.size;
    }
    schedule_wait(schedule);
    team_allgather(schedule, &hierarchy->leaders, ours, &nodes, packed.size);
}

/* Only one rank of each node uses the network. */
static void by_levels(struct schedule *schedule, struct comm *comm, struct payload own,
                      const struct peer_blocks *all, size_t total)
{
    const struct hierarchy *hierarchy = hierarchy_of(comm);
    struct payload packed = schedule_scratch(schedule, total);
    if (hierarchy->leaders.rank >= 0)
        gather_as_leader(schedule, hierarchy, own, all, packed);
    else
        schedule_send(schedule, &hierarchy->node, 0, own);
    schedule_wait(schedule);
    plan_node_bcast(schedule, comm, packed, 0);
    unpack(schedule, &hierarchy->by_node, all, packed, 0);
}

static void plan_intra(struct schedule *schedule, struct comm *comm, struct payload own,
                       const struct peer_blocks *all)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    size_t total = blocks_total_size(all, comm->size);
    bool is_one_node = hierarchy_is_one_node(hierarchy);
    if (total == 0 || (is_one_node && shm_allgather(schedule, hierarchy, &own, all)))
        return;
    /* A ring in the order of the nodes needs no leaders: it enters each node once. */
    bool has_levels = !is_one_node && hierarchy->leaders.size < comm->size;
    if (has_levels && !has_long_blocks(&hierarchy->by_node, total))
        by_levels(schedule, comm, own, all, total);
    else
        team_allgather(schedule, &hierarchy->by_node, own, all, total);
    schedule_rejoin(schedule);
}

/* Only the other group knows the sizes of our blocks, so its rank 0 collects them. */
static void plan_inter(struct schedule *schedule, struct comm *comm, struct payload own,
                       const struct peer_blocks *all)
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

static int allgather(const struct peer_blocks *own, const struct peer_blocks *all,
                     struct comm *comm, struct form form)
{
    bool is_inter = comm_is_inter(comm);
    bool in_place = own->buffer == MPI_IN_PLACE && !is_inter;
    int code = blocks_check(all, comm->peers->size, SIDE_RECEIVE);
    if (!code && !in_place)
        code = blocks_check(own, 1, SIDE_SEND);
    if (!code && !in_place && !is_inter)
        code = blocks_check_aliasing(own, all, comm->rank);
    if (code)
        return code;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (!in_place && !is_inter && all->kind == BLOCKS_REGULAR)
        in_place = !blocks_have_same_size(schedule, own, all);
    if (device_may_be_in_use()) {
        own = in_place ? own : blocks_mirror(schedule, own, 1, BUFFER_READ);
        all = blocks_mirror(schedule, all, comm->peers->size,
                            in_place ? BUFFER_UPDATED : BUFFER_WRITTEN);
    }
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
    struct peer_blocks own = blocks_single(sendbuf, sendcount, sendtype);
    struct peer_blocks all = blocks_regular(recvbuf, recvcount, recvtype);
    return allgather(&own, &all, comm, form);
}

int mpi_allgatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                   void *recvbuf, struct numbers recvcounts, struct numbers displs,
                   struct datatype *recvtype, struct comm *comm, struct form form)
{
    struct peer_blocks own = blocks_single(sendbuf, sendcount, sendtype);
    struct peer_blocks all = blocks_varying(recvbuf, recvcounts, displs, recvtype);
    return allgather(&own, &all, comm, form);
}
