/* MPI_Allreduce: the choice of an algorithm. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/node/shm_op.h"
#include "mpi/coll/plans.h"
#include "mpi/util/cvars.h"

enum {
    /* Where halving has one step, it moves as many bytes as doubling does, in twice the messages.
     * It only saves arithmetic, which takes a vector this many times longer to pay. */
    ONE_STEP_FACTOR = 16
};

static void team_allreduce(struct schedule *schedule, const struct team *team,
                           const struct vectors *vectors)
{
    size_t short_size = cvars.allreduce_short_size;
    if (doubling_size(team->size) == 2)
        short_size *= ONE_STEP_FACTOR;
    if (vectors->count >= team->size && vectors_size(vectors) > short_size)
        recursive_halving(schedule, team, vectors, EVERYONE);
    else
        recursive_doubling(schedule, team, vectors);
}

static void by_levels(struct schedule *schedule, struct comm *comm, const struct vectors *vectors)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    struct vectors partial = *vectors;
    if (hierarchy->node.size > 1) {
        plan_node_reduce(schedule, comm, vectors, 0);
        partial.in = partial.out;
    }
    if (hierarchy->leaders.rank >= 0)
        team_allreduce(schedule, &hierarchy->leaders, &partial);
    plan_node_bcast(schedule, comm, vectors_payload(vectors, vectors->out), 0);
}

static void on_one_node(struct schedule *schedule, struct hierarchy *hierarchy,
                        const struct vectors *vectors)
{
    const struct team *team = &hierarchy->node;
    if (shm_allreduce(schedule, hierarchy, vectors))
        return;
    if (shm_allreduce_uses_tree(hierarchy, vectors)) {
        team_reduce_along(schedule, team, vectors, 0,
                          gather_tree(vectors_size(vectors), team->size));
        team_bcast(schedule, team, vectors_payload(vectors, vectors->out), 0);
    } else {
        team_allreduce(schedule, team, vectors);
    }
    schedule_rejoin(schedule);
}

void plan_allreduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    bool one_node = hierarchy_is_one_node(hierarchy);
    if (one_node && shm_can_reduce(vectors)) {
        on_one_node(schedule, hierarchy, vectors);
    } else if (!one_node && vectors->reduction->op->commutative) {
        by_levels(schedule, comm, vectors);
    } else {
        struct team all = team_of(comm);
        team_allreduce(schedule, &all, vectors);
    }
}

static void plan_inter(struct schedule *schedule, struct comm *comm, const struct vectors *vectors)
{
    plan_swap_reductions(schedule, comm, vectors);
    plan_bcast(schedule, comm->local, vectors_payload(vectors, vectors->out), 0);
}

int mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
                  struct op *op, struct comm *comm, struct form form)
{
    int code = reduction_check(sendbuf, count, recvbuf, count, datatype, op, !comm_is_inter(comm));
    if (code)
        return code;
    if (schedule_is_needless(comm, form))
        return reduce_alone(sendbuf, recvbuf, count, datatype);
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    struct reduction_counts counts = {count, count};
    struct vectors vectors = reduction_begin(schedule, sendbuf, recvbuf, counts, datatype, op);
    if (vectors_size(&vectors) > 0 && comm_is_inter(comm))
        plan_inter(schedule, comm, &vectors);
    else if (vectors_size(&vectors) > 0)
        plan_allreduce(schedule, comm, &vectors);
    return schedule_close(schedule);
}
