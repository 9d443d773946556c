/* MPI_Barrier: first within each node, and then by dissemination among the nodes' leaders. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"

#define NOTHING payload_bytes(NULL, 0)

static void disseminate(struct schedule *schedule, const struct team *team)
{
    for (int64_t distance = 1; distance < team->size; distance *= 2) {
        schedule_send(schedule, team, team_shift(team, team->rank, (int)distance), NOTHING);
        schedule_receive(schedule, team, team_shift(team, team->rank, (int)-distance), NOTHING);
        schedule_wait(schedule);
    }
}

void plan_barrier(struct schedule *schedule, struct comm *comm)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    if (!shm_barrier(schedule, hierarchy)) {
        disseminate(schedule, &hierarchy->node);
        schedule_rejoin(schedule);
    }
    if (hierarchy_is_one_node(hierarchy))
        return;
    if (hierarchy->leaders.rank >= 0)
        disseminate(schedule, &hierarchy->leaders);
    plan_node_bcast(schedule, comm, NOTHING, 0);
}

static void plan_inter(struct schedule *schedule, struct comm *comm)
{
    struct team remote = team_of(comm);
    plan_barrier(schedule, comm->local);
    if (comm->rank == 0) {
        schedule_send(schedule, &remote, 0, NOTHING);
        schedule_receive(schedule, &remote, 0, NOTHING);
        schedule_wait(schedule);
    }
    plan_bcast(schedule, comm->local, NOTHING, 0);
}

int mpi_barrier(struct comm *comm, struct form form)
{
    if (schedule_is_needless(comm, form))
        return MPI_SUCCESS;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (comm_is_inter(comm))
        plan_inter(schedule, comm);
    else
        plan_barrier(schedule, comm);
    return schedule_close(schedule);
}
