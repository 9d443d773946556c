/* Prefix reductions: along a chain, or by doubling. There, after the step of distance d, a rank has
 * the reduction of the 2d ranks that end with it. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"
#include "mpi/object/checks.h"

enum {
    /* A chain does the least work, but takes a step for each rank. Inside a node that pays if there
     * are few, or if the vector has this much for each, so that all steps go on at once. */
    CHAIN_RANKS_MAX = 4,
    CHAIN_SHARE_MIN = 4096,
};

/* Passes PARTIAL on. Returns whether something has come to RECEIVED. */
static bool shift(struct schedule *schedule, const struct team *team, const struct vectors *vectors,
                  int64_t distance, const void *partial, void *received)
{
    bool receives = team->rank >= distance;
    if (receives)
        schedule_receive(schedule, team, (int)(team->rank - distance),
                         vectors_payload(vectors, received));
    if (team->rank + distance < team->size)
        schedule_send(schedule, team, (int)(team->rank + distance),
                      vectors_payload(vectors, partial));
    schedule_wait(schedule);
    return receives;
}

static void *scratch_if(bool needed, struct schedule *schedule, const struct vectors *vectors)
{
    return needed ? reduction_scratch(schedule, vectors->reduction, vectors->count) : NULL;
}

static void inclusive(struct schedule *schedule, const struct team *team,
                      const struct vectors *vectors)
{
    const void *partial = vectors->in;
    void *received = scratch_if(team->rank > 0, schedule, vectors);
    for (int64_t distance = 1; distance < team->size; distance *= 2) {
        if (!shift(schedule, team, vectors, distance, partial, received))
            continue;
        schedule_combine(schedule, vectors->reduction, received, partial, vectors->out,
                         vectors->count);
        partial = vectors->out;
    }
    schedule_copy(schedule, vectors_payload(vectors, vectors->out),
                  vectors_payload(vectors, partial));
}

static void exclusive(struct schedule *schedule, const struct team *team,
                      const struct vectors *vectors)
{
    const struct reduction *reduction = vectors->reduction;
    const void *partial = vectors->in;
    void *received = scratch_if(team->rank > 0, schedule, vectors);
    void *sum = scratch_if(team->rank > 0 && team->rank + 2 < team->size, schedule, vectors);
    for (int64_t distance = 1; distance < team->size; distance *= 2) {
        if (!shift(schedule, team, vectors, distance, partial, received))
            continue;
        if (team->rank + 2 * distance < team->size) {
            schedule_combine(schedule, reduction, received, partial, sum, vectors->count);
            partial = sum;
        }
        if (distance == 1)
            schedule_copy(schedule, vectors_payload(vectors, vectors->out),
                          vectors_payload(vectors, received));
        else
            schedule_combine(schedule, reduction, received, vectors->out, vectors->out,
                             vectors->count);
    }
}

static void chain(struct schedule *schedule, const struct team *team, const struct vectors *vectors,
                  bool is_exclusive)
{
    bool passes_on = team->rank < team->size - 1;
    const void *sum = vectors->in;
    bool needs_room = !is_exclusive || vectors->in == vectors->out;
    void *before = needs_room ? scratch_if(team->rank > 0, schedule, vectors) : vectors->out;
    if (team->rank > 0) {
        schedule_receive(schedule, team, team->rank - 1, vectors_payload(vectors, before));
        schedule_wait(schedule);
    }
    if (team->rank > 0 && (passes_on || !is_exclusive)) {
        void *out = is_exclusive ? scratch_if(true, schedule, vectors) : vectors->out;
        schedule_combine(schedule, vectors->reduction, before, sum, out, vectors->count);
        sum = out;
    }
    if (passes_on)
        schedule_send(schedule, team, team->rank + 1, vectors_payload(vectors, sum));
    if (team->rank > 0 || !is_exclusive)
        schedule_copy(schedule, vectors_payload(vectors, vectors->out),
                      vectors_payload(vectors, is_exclusive ? before : sum));
}

static bool suits_chain(const struct hierarchy *hierarchy, const struct vectors *vectors)
{
    int size = hierarchy->node.size;
    return hierarchy_is_one_node(hierarchy) && shm_can_reduce(vectors) &&
           (size <= CHAIN_RANKS_MAX || node->crowded ||
            vectors_size(vectors) / size >= CHAIN_SHARE_MIN);
}

static void plan(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                 bool is_exclusive)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    struct team team = team_of(comm);
    if (!suits_chain(hierarchy, vectors)) {
        (is_exclusive ? exclusive : inclusive)(schedule, &team, vectors);
    } else if (!shm_scan(schedule, hierarchy, vectors, is_exclusive)) {
        chain(schedule, &team, vectors, is_exclusive);
        schedule_rejoin(schedule);
    }
}

static int scan(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *type,
                struct op *op, struct comm *comm, struct form form, bool is_exclusive)
{
    if (comm_is_inter(comm))
        return fail(MPI_ERR_COMM, "comm is an intercommunicator");
    /* Rank 0 gets nothing from an exclusive scan, and needs no buffer for that. */
    bool gets_nothing = is_exclusive && comm->rank == 0 && !recvbuf;
    int code = reduction_check(sendbuf, count, recvbuf, gets_nothing ? 0 : count, type, op, true);
    if (code)
        return code;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    struct reduction_counts counts = {count, is_exclusive && comm->rank == 0 ? 0 : count};
    struct vectors vectors = reduction_begin(schedule, sendbuf, recvbuf, counts, type, op);
    if (vectors_size(&vectors) > 0)
        plan(schedule, comm, &vectors, is_exclusive);
    return schedule_close(schedule);
}

int mpi_scan(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
             struct op *op, struct comm *comm, struct form form)
{
    return scan(sendbuf, recvbuf, count, datatype, op, comm, form, false);
}

int mpi_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
               struct op *op, struct comm *comm, struct form form)
{
    return scan(sendbuf, recvbuf, count, datatype, op, comm, form, true);
}
