/* MPI_Reduce_scatter: by pairwise exchange, or for short parts by an allreduce. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"
#include "mpi/object/checks.h"

enum {
    /* With parts smaller than this, a message to every rank costs more than moving all parts. */
    PAIRWISE_PART_MIN = 2048,
    /* With so few ranks it never does. */
    FEW_RANKS = 3,
};

/* How the result is divided. */
struct parts {
    struct numbers counts; /* or, without them, */
    MPI_Count each;
    MPI_Count total;
    MPI_Count own_first;
};

static MPI_Count part_count(const struct parts *parts, int rank)
{
    return parts->counts.items ? numbers_at(parts->counts, rank) : parts->each;
}

static int add_up(struct parts *parts, const struct comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++) {
        MPI_Count count = part_count(parts, rank);
        if (count < 0)
            return fail(MPI_ERR_COUNT, "recvcounts[%d] is %ld", rank, (long)count);
        if (rank == comm->rank)
            parts->own_first = parts->total;
        if (__builtin_add_overflow(parts->total, count, &parts->total))
            return fail(MPI_ERR_COUNT, "sendbuf would be larger than any memory");
    }
    return MPI_SUCCESS;
}

static struct payload elements(const struct vectors *vectors, const void *buffer, MPI_Count first,
                               MPI_Count count)
{
    const struct reduction *reduction = vectors->reduction;
    return payload_of(reduction_element(reduction, buffer, first), count, reduction->type);
}

static void reduce_everything(struct schedule *schedule, struct comm *comm,
                              const struct vectors *vectors, const struct parts *parts)
{
    MPI_Count count = part_count(parts, comm->rank);
    struct vectors whole = *vectors;
    whole.out = reduction_scratch(schedule, vectors->reduction, vectors->count);
    plan_allreduce(schedule, comm, &whole);
    schedule_copy(schedule, elements(vectors, vectors->out, 0, count),
                  elements(vectors, whole.out, parts->own_first, count));
}

/* Operands come from ever lower ranks, and then from the highest down. So each of those two runs
 * grows on the left, and the lower run comes first in the end. */
static void pairwise(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                     const struct parts *parts)
{
    const struct reduction *reduction = vectors->reduction;
    struct team team = team_of(comm);
    MPI_Count count = part_count(parts, comm->rank);
    const void *low = reduction_element(reduction, vectors->in, parts->own_first);
    /* In place, the result's room holds parts that are yet to be sent, and programs expect the rest
     * of the buffer to stay as it is. */
    bool is_occupied = vectors->in == vectors->out && parts->own_first > 0;
    void *low_sum = is_occupied ? reduction_scratch(schedule, reduction, count) : vectors->out;
    void *received = reduction_scratch(schedule, reduction, count);
    void *high = NULL;

    MPI_Count first = parts->own_first + count;
    for (int distance = 1; distance < team.size; distance++) {
        int to = team_shift(&team, team.rank, distance);
        int from = team_shift(&team, team.rank, -distance);
        bool is_high = from > team.rank && !reduction->op->commutative;
        bool begins_high = is_high && !high;
        if (begins_high)
            high = reduction_scratch(schedule, reduction, count);
        first = to == 0 ? 0 : first;
        schedule_receive(schedule, &team, from,
                         elements(vectors, begins_high ? high : received, 0, count));
        schedule_send(schedule, &team, to,
                      elements(vectors, vectors->in, first, part_count(parts, to)));
        schedule_wait(schedule);
        first += part_count(parts, to);
        if (!is_high) {
            schedule_combine(schedule, reduction, received, low, low_sum, count);
            low = low_sum;
        } else if (!begins_high) {
            schedule_combine(schedule, reduction, received, high, high, count);
        }
    }

    if (high)
        schedule_combine(schedule, reduction, low, high, high, count);
    schedule_copy(schedule, elements(vectors, vectors->out, 0, count),
                  elements(vectors, high ? high : low, 0, count));
}

static void plan_intra(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                       const struct parts *parts)
{
    if (comm->size > FEW_RANKS && vectors_size(vectors) / comm->size < PAIRWISE_PART_MIN) {
        reduce_everything(schedule, comm, vectors, parts);
        return;
    }
    struct hierarchy *hierarchy = hierarchy_of(comm);
    if (hierarchy_is_one_node(hierarchy) && vectors->reduction->op->commutative &&
        shm_reduce_scatter(schedule, hierarchy, vectors, parts->counts, parts->each))
        return;
    pairwise(schedule, comm, vectors, parts);
    schedule_rejoin(schedule);
}

static void plan_inter(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                       const struct parts *parts)
{
    struct team local = team_of(comm->local);
    struct payload own = elements(vectors, vectors->out, 0, part_count(parts, comm->rank));
    struct vectors whole = *vectors;
    if (comm->rank == 0)
        whole.out = reduction_scratch(schedule, vectors->reduction, vectors->count);
    plan_swap_reductions(schedule, comm, &whole);
    if (comm->rank > 0) {
        schedule_receive(schedule, &local, 0, own);
        return;
    }
    MPI_Count first = part_count(parts, 0);
    for (int rank = 1; rank < local.size; first += part_count(parts, rank++)) {
        schedule_send(schedule, &local, rank,
                      elements(vectors, whole.out, first, part_count(parts, rank)));
        if (rank % SCHEDULE_WINDOW == 0)
            schedule_wait(schedule);
    }
    schedule_copy(schedule, own, elements(vectors, whole.out, 0, part_count(parts, 0)));
}

static int reduce_scatter(const void *sendbuf, void *recvbuf, struct parts parts,
                          struct datatype *type, struct op *op, struct comm *comm, struct form form)
{
    int code = add_up(&parts, comm);
    if (code ||
        (code = reduction_check(sendbuf, parts.total, recvbuf, part_count(&parts, comm->rank), type,
                                op, !comm_is_inter(comm))))
        return code;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    struct reduction_counts counts = {parts.total, part_count(&parts, comm->rank)};
    struct vectors vectors = reduction_begin(schedule, sendbuf, recvbuf, counts, type, op);
    size_t size = vectors_size(&vectors);
    if (size == 0)
        return schedule_close(schedule);
    if (comm_is_inter(comm))
        plan_inter(schedule, comm, &vectors, &parts);
    else
        plan_intra(schedule, comm, &vectors, &parts);
    return schedule_close(schedule);
}

int mpi_reduce_scatter(const void *sendbuf, void *recvbuf, struct numbers recvcounts,
                       struct datatype *datatype, struct op *op, struct comm *comm,
                       struct form form)
{
    int code = check_pointer(recvcounts.items, "recvcounts");
    if (code)
        return code;
    struct parts parts = {.counts = recvcounts};
    return reduce_scatter(sendbuf, recvbuf, parts, datatype, op, comm, form);
}

int mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                             struct datatype *datatype, struct op *op, struct comm *comm,
                             struct form form)
{
    struct parts parts = {.each = recvcount};
    return reduce_scatter(sendbuf, recvbuf, parts, datatype, op, comm, form);
}
