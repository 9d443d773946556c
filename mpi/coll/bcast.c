/* MPI_Bcast: first among the nodes' leaders, and then within each node. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"
#include "mpi/device/device.h"
#include "mpi/object/checks.h"

void plan_node_bcast(struct schedule *schedule, struct comm *comm, struct payload payload, int root)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    if (shm_bcast(schedule, hierarchy, &payload, root))
        return;
    if (hierarchy->node.size > 1)
        team_bcast(schedule, &hierarchy->node, payload, root);
    schedule_rejoin(schedule);
}

void plan_bcast(struct schedule *schedule, struct comm *comm, struct payload payload, int root)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    if (hierarchy_is_one_node(hierarchy)) {
        plan_node_bcast(schedule, comm, payload, root);
        return;
    }
    struct levels levels = hierarchy_levels(hierarchy, root);
    if (levels.leaders.rank >= 0)
        team_bcast(schedule, &levels.leaders, payload, levels.root_leader);
    plan_node_bcast(schedule, comm, payload, levels.node_root);
}

static void plan_inter(struct schedule *schedule, struct comm *comm, struct payload payload,
                       int root)
{
    struct team remote = team_of(comm);
    if (root == MPI_ROOT) {
        schedule_send(schedule, &remote, 0, payload);
        return;
    }
    if (comm->rank == 0) {
        schedule_receive(schedule, &remote, root, payload);
        schedule_wait(schedule);
    }
    plan_bcast(schedule, comm->local, payload, 0);
}

int mpi_bcast(void *buffer, MPI_Count count, struct datatype *datatype, int root, struct comm *comm,
              struct form form)
{
    struct schedule storage;
    if (root == MPI_PROC_NULL)
        return schedule_close(schedule_open(&storage, comm, form));
    int code;
    if ((code = check_count(count, "count")) || (code = check_type(datatype, "datatype")) ||
        (code = check_buffer(buffer, count, datatype, "buffer")))
        return code;
    if (schedule_is_needless(comm, form))
        return MPI_SUCCESS;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (device_may_be_in_use()) {
        bool is_root = root == (comm_is_inter(comm) ? MPI_ROOT : comm->rank);
        buffer = schedule_mirror_vector(schedule, buffer, count, datatype,
                                        is_root ? BUFFER_READ : BUFFER_WRITTEN);
    }
    struct payload payload = payload_of(buffer, count, datatype);
    schedule->exact = true;
    if (payload.size > 0 && comm_is_inter(comm))
        plan_inter(schedule, comm, payload, root);
    else if (payload.size > 0)
        plan_bcast(schedule, comm, payload, root);
    return schedule_close(schedule);
}
