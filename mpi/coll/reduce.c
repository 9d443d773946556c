/* MPI_Reduce: first within each node, and then among the nodes' leaders. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"
#include "mpi/coll/plans.h"
#include "mpi/object/checks.h"

void plan_node_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                      int root)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    const struct team *team = &hierarchy->node;
    if (!shm_can_reduce(vectors) || !vectors->reduction->op->commutative) {
        team_reduce(schedule, team, vectors, root);
    } else if (!shm_reduce(schedule, hierarchy, vectors, root)) {
        team_reduce_along(schedule, team, vectors, root,
                          gather_tree(vectors_size(vectors), team->size));
        schedule_rejoin(schedule);
    }
}

static void by_levels(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                      int root)
{
    struct levels levels = hierarchy_levels(hierarchy_of(comm), root);
    struct vectors partial = *vectors;
    if (hierarchy_of(comm)->node.size > 1) {
        if (levels.leaders.rank >= 0 && comm->rank != root)
            partial.out = reduction_scratch(schedule, vectors->reduction, vectors->count);
        plan_node_reduce(schedule, comm, &partial, levels.node_root);
        partial.in = partial.out;
    }
    if (levels.leaders.rank >= 0)
        team_reduce(schedule, &levels.leaders, &partial, levels.root_leader);
}

void plan_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                 int root)
{
    if (hierarchy_is_one_node(hierarchy_of(comm))) {
        plan_node_reduce(schedule, comm, vectors, root);
    } else if (vectors->reduction->op->commutative) {
        by_levels(schedule, comm, vectors, root);
    } else {
        struct team all = team_of(comm);
        team_reduce(schedule, &all, vectors, root);
    }
}

/* Rank 0 is left with a send under way. */
static void reduce_for_remote(struct schedule *schedule, struct comm *comm,
                              const struct vectors *vectors, int remote_rank)
{
    struct team remote = team_of(comm);
    if (comm->size == 1) {
        schedule_send(schedule, &remote, remote_rank, vectors_payload(vectors, vectors->in));
        return;
    }
    struct vectors local = *vectors;
    if (comm->rank == 0)
        local.out = reduction_scratch(schedule, vectors->reduction, vectors->count);
    plan_reduce(schedule, comm->local, &local, 0);
    if (comm->rank == 0)
        schedule_send(schedule, &remote, remote_rank, vectors_payload(vectors, local.out));
}

void plan_swap_reductions(struct schedule *schedule, struct comm *comm,
                          const struct vectors *vectors)
{
    struct team remote = team_of(comm);
    reduce_for_remote(schedule, comm, vectors, 0);
    if (comm->rank == 0)
        schedule_receive(schedule, &remote, 0, vectors_payload(vectors, vectors->out));
    schedule_wait(schedule);
}

static void plan_inter(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                       int root)
{
    struct team remote = team_of(comm);
    if (root == MPI_ROOT)
        schedule_receive(schedule, &remote, 0, vectors_payload(vectors, vectors->out));
    else
        reduce_for_remote(schedule, comm, vectors, root);
}

int mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
               struct op *op, int root, struct comm *comm, struct form form)
{
    struct schedule storage;
    if (root == MPI_PROC_NULL)
        return schedule_close(schedule_open(&storage, comm, form));
    int code;
    if ((code = check_count(count, "count")) || (code = check_type(datatype, "datatype")))
        return code;
    if (!op)
        return fail(MPI_ERR_OP, "op is MPI_OP_NULL, no operation, or has been freed");
    bool is_inter = comm_is_inter(comm);
    bool is_root = is_inter ? root == MPI_ROOT : root == comm->rank;
    struct reduction_counts counts = {root == MPI_ROOT ? 0 : count, is_root ? count : 0};
    code = reduction_check(sendbuf, counts.given, recvbuf, counts.result, datatype, op,
                           is_root && !is_inter);
    if (code)
        return code;
    if (schedule_is_needless(comm, form))
        return reduce_alone(sendbuf, recvbuf, count, datatype);
    struct schedule *schedule = schedule_open(&storage, comm, form);
    struct vectors vectors = reduction_begin(schedule, sendbuf, recvbuf, counts, datatype, op);
    if (vectors_size(&vectors) > 0 && is_inter)
        plan_inter(schedule, comm, &vectors, root);
    else if (vectors_size(&vectors) > 0)
        plan_reduce(schedule, comm, &vectors, root);
    return schedule_close(schedule);
}
