/* Runs of different collectives on one communicator, while some ranks are far ahead of others. All
 * of them pass through the same flags and cells of a shared region. */
#include "base/hash.h"
#include "tests/mpi/coll/trial.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    RANK_STEP = 1000,
    RUN_MAX = 80, /* more than a region has flags */
};

enum kind {
    BCAST,
    GATHER,
    SCATTERV,
    ALLGATHERV,
    ALLTOALLV,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    BARRIER,
    KIND_COUNT,
};

struct call {
    enum kind kind;
    int serial;
    int root;
    int count; /* of a block, at most */
    int *out;
    int *in;
    int *counts; /* to send and to receive, and then the displacements */
    MPI_Request request;
};

static int value_of(const struct call *call, int from, int index)
{
    return call->serial + RANK_STEP * from + index;
}

static bool reduces(const struct call *call)
{
    return call->kind >= REDUCE;
}

static int count_between(const struct call *call, int from, int to)
{
    if (call->kind == BCAST || call->kind == GATHER || reduces(call))
        return call->count;
    int pair = from * size + (call->kind == ALLGATHERV ? 0 : to);
    return (int)(hash_scramble((uint64_t)call->serial << 32 | pair) % 3) * call->count / 2;
}

#define CALL(name, nonblocking_name, ...)                                                          \
    (is_blocking ? MPI_##name(__VA_ARGS__) : MPI_##nonblocking_name(__VA_ARGS__, &call->request))

static void make(struct call *call, MPI_Comm comm, bool is_blocking)
{
    int *sent = call->counts;
    int *received = sent + size;
    int *places = received + size;
    int *out = call->out;
    int *in = call->in;
    int count = call->count;
    int root = call->root;
    if (call->kind == BCAST)
        CALL(Bcast, Ibcast, rank == root ? out : in, count, MPI_INT, root, comm);
    else if (call->kind == GATHER)
        CALL(Gather, Igather, out, count, MPI_INT, in, count, MPI_INT, root, comm);
    else if (call->kind == SCATTERV)
        CALL(Scatterv, Iscatterv, out, sent, places, MPI_INT, in, received[root], MPI_INT, root,
             comm);
    else if (call->kind == ALLGATHERV)
        CALL(Allgatherv, Iallgatherv, out, sent[0], MPI_INT, in, received, places, MPI_INT, comm);
    else if (call->kind == ALLTOALLV)
        CALL(Alltoallv, Ialltoallv, out, sent, places, MPI_INT, in, received, places, MPI_INT,
             comm);
    else if (call->kind == REDUCE)
        CALL(Reduce, Ireduce, out, in, count, MPI_INT, MPI_SUM, root, comm);
    else if (call->kind == ALLREDUCE)
        CALL(Allreduce, Iallreduce, out, in, count, MPI_INT, MPI_SUM, comm);
    else if (call->kind == REDUCE_SCATTER)
        CALL(Reduce_scatter_block, Ireduce_scatter_block, out, in, count, MPI_INT, MPI_SUM, comm);
    else if (call->kind == SCAN)
        CALL(Scan, Iscan, out, in, count, MPI_INT, MPI_SUM, comm);
    else if (call->kind == EXSCAN)
        CALL(Exscan, Iexscan, out, in, count, MPI_INT, MPI_SUM, comm);
    else
        CALL(Barrier, Ibarrier, comm);
}

static void begin(struct call *call, MPI_Comm comm, bool is_blocking)
{
    int total = size * call->count;
    call->out = calloc(total, sizeof(int));
    call->in = calloc(total, sizeof(int));
    call->counts = calloc(size, 3 * sizeof(int));
    CHECK(call->out && call->in && call->counts);
    call->request = MPI_REQUEST_NULL;
    for (int i = 0; i < total; i++)
        call->out[i] = value_of(call, rank, i);
    for (int peer = 0; peer < size; peer++) {
        call->counts[peer] = count_between(call, rank, peer);
        call->counts[size + peer] = count_between(call, peer, rank);
        call->counts[2 * size + peer] = peer * call->count;
    }
    make(call, comm, is_blocking);
}

/* The block from FROM lies at PLACE, and began at FIRST in its buffer. */
static void expect_block(const struct call *call, int from, int place, int first)
{
    int count = count_between(call, from, rank);
    for (int i = 0; i < call->count; i++)
        CHECK_EQUAL(call->in[place + i], i < count ? value_of(call, from, first + i) : 0);
}

static void expect_sum(const struct call *call, int ranks, int first)
{
    int rank_sum = ranks * (ranks - 1) / 2;
    for (int i = 0; i < call->count && ranks > 0; i++)
        CHECK_EQUAL(call->in[i], ranks * value_of(call, 0, first + i) + RANK_STEP * rank_sum);
}

static void finish(struct call *call)
{
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    enum kind kind = call->kind;
    bool is_root = rank == call->root;
    bool is_dealt = kind == SCATTERV || kind == ALLTOALLV || kind == REDUCE_SCATTER;
    int first = is_dealt ? rank * call->count : 0;
    if ((kind == BCAST && !is_root) || kind == SCATTERV)
        expect_block(call, call->root, 0, first);
    if ((kind == GATHER && is_root) || kind == ALLGATHERV || kind == ALLTOALLV)
        for (int from = 0; from < size; from++)
            expect_block(call, from, from * call->count, first);
    if ((kind == REDUCE && is_root) || kind == ALLREDUCE || kind == REDUCE_SCATTER)
        expect_sum(call, size, first);
    if (kind == SCAN || kind == EXSCAN)
        expect_sum(call, rank + (kind == SCAN), 0);
    free(call->out);
    free(call->in);
    free(call->counts);
}

static void run_of_one_kind(MPI_Comm comm, bool is_blocking, int *serial)
{
    /* In a flag, in a cell, and in several cells. */
    static const int counts[] = {2, 2, 28, 30, 1500, 40000};
    struct call model = {.kind = random_below(KIND_COUNT),
                         .root = (int)random_below(size),
                         .count = counts[random_below(COUNT_OF(counts) - (size > 8))]};
    bool is_long = model.count < 100 && random_below(3) == 0;
    int length = 1 + (int)random_below(is_long ? RUN_MAX : 3);
    if ((int)random_below(size) == rank && is_long)
        usleep(1000);
    struct call calls[RUN_MAX];
    for (int i = 0; i < length; i++) {
        calls[i] = model;
        calls[i].serial = ++*serial;
        begin(&calls[i], comm, is_blocking);
    }
    for (int i = 0; i < length; i++)
        finish(&calls[i]);
}

/* Each communicator gets the memory of the one before. */
CASE(runs_of_different_collectives_do_not_disturb_each_other, 1)
{
    int serial = 0;
    for (int turn = 0; turn < 4; turn++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        for (int run = 0; run < 40; run++)
            run_of_one_kind(comm, turn % 2, &serial);
        MPI_Comm_free(&comm);
    }
}
