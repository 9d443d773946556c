/*
 * Every collective, in its blocking and in-place forms (the family "coll"), its nonblocking and
 * persistent forms ("icoll"), and on the neighbours of a ring ("neighbor").
 *
 * The size is that of one block. In the v and w forms, every other block is a quarter shorter.
 * Each rank writes what it contributes and reads what it gets.
 */
#include "bench.h"

#include <stdio.h>

enum form {
    BLOCKING,
    IN_PLACE,
    NONBLOCKING,
    PERSISTENT
};

/* Who gives what to whom. */
enum flow {
    FLOW_NONE,
    FLOW_BCAST,
    FLOW_GATHER,
    FLOW_SCATTER,
    FLOW_ALLGATHER,
    FLOW_ALLTOALL,
    FLOW_REDUCE,
    FLOW_ALLREDUCE,
    FLOW_REDUCE_SCATTER,
    FLOW_SCAN,
    FLOW_EXSCAN,
    FLOW_NEIGHBOR_ALLGATHER,
    FLOW_NEIGHBOR_ALLTOALL
};

/* The arguments of a call with one root. A send buffer in place is already MPI_IN_PLACE. */
struct call {
    enum form form;
    const void *from;
    double *to;
    int words, root;
    MPI_Comm comm;
    MPI_Request *request;
    size_t first_given, given, taken; /* what this rank writes before and reads after, in words */
    double *result;
};

struct collective {
    const char *name;
    void (*call)(const struct call *);
    enum flow flow;
    bool uneven;
};

struct collective_row {
    const struct collective *collective;
    enum form form;
};

/* The arrays of the v and w forms, and a call for each root. */
static struct {
    int *counts, *offsets, *byte_offsets;
    MPI_Aint *address_offsets;
    MPI_Datatype *types;
    struct call *calls;
} blocks;

#if HAVE_MPI_4
#define INIT(name, ...) MPI_##name##_init(__VA_ARGS__)
#else
#define INIT(name, ...) MPI_Abort(WORLD, 2)
#endif

/* Defines a function that makes the call in any form. */
#define COLLECTIVE(name, immediate, ...)                                                           \
    static void call_##name(const struct call *call)                                               \
    {                                                                                              \
        if (call->form == PERSISTENT)                                                              \
            INIT(name, __VA_ARGS__, MPI_INFO_NULL, call->request);                                 \
        else if (call->form == NONBLOCKING)                                                        \
            MPI_##immediate(__VA_ARGS__, call->request);                                           \
        else                                                                                       \
            MPI_##name(__VA_ARGS__);                                                               \
    }

#define FROM call->from, call->words, MPI_DOUBLE
#define TO call->to, call->words, MPI_DOUBLE
#define FROM_OWN call->from, blocks.counts[rank], MPI_DOUBLE
#define TO_OWN call->to, blocks.counts[rank], MPI_DOUBLE
#define FROM_V call->from, blocks.counts, blocks.offsets, MPI_DOUBLE
#define TO_V call->to, blocks.counts, blocks.offsets, MPI_DOUBLE
#define FROM_W(offsets) call->from, blocks.counts, blocks.offsets, blocks.types
#define TO_W(offsets) call->to, blocks.counts, blocks.offsets, blocks.types
#define SUM(count) call->from, call->to, count, MPI_DOUBLE, MPI_SUM

COLLECTIVE(Barrier, Ibarrier, call->comm)
COLLECTIVE(Bcast, Ibcast, TO, call->root, call->comm)
COLLECTIVE(Gather, Igather, FROM, TO, call->root, call->comm)
COLLECTIVE(Gatherv, Igatherv, FROM_OWN, TO_V, call->root, call->comm)
COLLECTIVE(Scatter, Iscatter, FROM, TO, call->root, call->comm)
COLLECTIVE(Scatterv, Iscatterv, FROM_V, TO_OWN, call->root, call->comm)
COLLECTIVE(Allgather, Iallgather, FROM, TO, call->comm)
COLLECTIVE(Allgatherv, Iallgatherv, FROM_OWN, TO_V, call->comm)
COLLECTIVE(Alltoall, Ialltoall, FROM, TO, call->comm)
COLLECTIVE(Alltoallv, Ialltoallv, FROM_V, TO_V, call->comm)
COLLECTIVE(Alltoallw, Ialltoallw, FROM_W(byte_offsets), TO_W(byte_offsets), call->comm)
COLLECTIVE(Reduce, Ireduce, SUM(call->words), call->root, call->comm)
COLLECTIVE(Allreduce, Iallreduce, SUM(call->words), call->comm)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, SUM(call->words), call->comm)
COLLECTIVE(Reduce_scatter, Ireduce_scatter, SUM(blocks.counts), call->comm)
COLLECTIVE(Scan, Iscan, SUM(call->words), call->comm)
COLLECTIVE(Exscan, Iexscan, SUM(call->words), call->comm)
COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, FROM, TO, call->comm)
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, FROM, TO_V, call->comm)
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, FROM, TO, call->comm)
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, FROM_V, TO_V, call->comm)
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, FROM_W(address_offsets), TO_W(address_offsets),
           call->comm)

static const struct collective collectives[] = {
    {"barrier", call_Barrier, FLOW_NONE, false},
    {"bcast", call_Bcast, FLOW_BCAST, false},
    {"gather", call_Gather, FLOW_GATHER, false},
    {"gatherv", call_Gatherv, FLOW_GATHER, true},
    {"scatter", call_Scatter, FLOW_SCATTER, false},
    {"scatterv", call_Scatterv, FLOW_SCATTER, true},
    {"allgather", call_Allgather, FLOW_ALLGATHER, false},
    {"allgatherv", call_Allgatherv, FLOW_ALLGATHER, true},
    {"alltoall", call_Alltoall, FLOW_ALLTOALL, false},
    {"alltoallv", call_Alltoallv, FLOW_ALLTOALL, true},
    {"alltoallw", call_Alltoallw, FLOW_ALLTOALL, true},
    {"reduce", call_Reduce, FLOW_REDUCE, false},
    {"allreduce", call_Allreduce, FLOW_ALLREDUCE, false},
    {"reduce-scatter-block", call_Reduce_scatter_block, FLOW_REDUCE_SCATTER, false},
    {"reduce-scatter", call_Reduce_scatter, FLOW_REDUCE_SCATTER, true},
    {"scan", call_Scan, FLOW_SCAN, false},
    {"exscan", call_Exscan, FLOW_EXSCAN, false},
};

static const struct collective neighbor_collectives[] = {
    {"neighbor-allgather", call_Neighbor_allgather, FLOW_NEIGHBOR_ALLGATHER, false},
    {"neighbor-allgatherv", call_Neighbor_allgatherv, FLOW_NEIGHBOR_ALLGATHER, false},
    {"neighbor-alltoall", call_Neighbor_alltoall, FLOW_NEIGHBOR_ALLTOALL, false},
    {"neighbor-alltoallv", call_Neighbor_alltoallv, FLOW_NEIGHBOR_ALLTOALL, false},
    {"neighbor-alltoallw", call_Neighbor_alltoallw, FLOW_NEIGHBOR_ALLTOALL, false},
};

static bool has_root(enum flow flow)
{
    return flow == FLOW_BCAST || flow == FLOW_GATHER || flow == FLOW_SCATTER || flow == FLOW_REDUCE;
}

/* Side 0 is the rank before this one in the ring, and side 1 the rank after it. */
static int ring_neighbor(int side)
{
    return (rank + (side ? 1 : ranks - 1)) % ranks;
}

static void prepare_blocks(struct run *run, const struct collective *collective)
{
    blocks.counts = run_allocate(run, sizeof(int) * 3 * ranks);
    blocks.offsets = blocks.counts + ranks;
    blocks.byte_offsets = blocks.offsets + ranks;
    blocks.address_offsets = run_allocate(run, ranks * sizeof(MPI_Aint));
    blocks.types = run_allocate(run, ranks * sizeof(MPI_Datatype));
    for (int other = 0; other < ranks; other++) {
        int parity = (collective->flow == FLOW_ALLTOALL ? rank + other : other) % 2;
        blocks.counts[other] = run->words - (collective->uneven && parity ? run->words / 4 : 0);
        blocks.offsets[other] = other * run->words;
        blocks.address_offsets[other] = blocks.byte_offsets[other] = other * run->size;
        blocks.types[other] = MPI_DOUBLE;
    }
}

/* Fills in which words this rank gives, and how many it takes. */
static void set_extents(struct call *call, enum flow flow)
{
    size_t block = call->words, all = block * ranks;
    bool at_root = rank == call->root;

    call->given = call->taken = block;
    if (flow == FLOW_GATHER || flow == FLOW_ALLGATHER) {
        call->first_given = rank * block;
        call->taken = all;
    } else if (flow == FLOW_SCATTER || flow == FLOW_REDUCE_SCATTER) {
        call->given = all;
    } else if (flow == FLOW_ALLTOALL) {
        call->given = call->taken = all;
    } else if (flow == FLOW_NEIGHBOR_ALLGATHER) {
        call->taken = 2 * block;
    } else if (flow == FLOW_NEIGHBOR_ALLTOALL) {
        call->given = call->taken = 2 * block;
    }
    if (!at_root && (flow == FLOW_BCAST || flow == FLOW_SCATTER))
        call->given = 0;
    if (!at_root && (flow == FLOW_GATHER || flow == FLOW_REDUCE))
        call->taken = 0;
}

/* A call in place works on run->out. */
static void set_buffers(struct call *call, const struct run *run, enum flow flow)
{
    bool at_root = rank == call->root;
    bool in_place = call->form == IN_PLACE && (at_root || !has_root(flow));

    call->from = run->out + call->first_given;
    call->to = call->result = run->in;
    if (flow == FLOW_BCAST && at_root) {
        call->to = call->result = run->out;
    } else if (flow == FLOW_SCATTER && in_place) {
        call->to = MPI_IN_PLACE;
        call->result = run->out + blocks.offsets[rank];
    } else if (in_place) {
        call->from = MPI_IN_PLACE;
        call->to = call->result = run->out;
    }
}

static void prepare_collective(struct run *run)
{
    const struct collective_row *row = run->variant;
    enum flow flow = row->collective->flow;

    /* Block 0 goes to the next rank. This order also holds when both neighbours are one rank. */
    if (flow == FLOW_NEIGHBOR_ALLGATHER || flow == FLOW_NEIGHBOR_ALLTOALL)
        MPI_Dist_graph_create_adjacent(WORLD, 2, (int[]){ring_neighbor(0), ring_neighbor(1)},
                                       (int[]){1, 1}, 2,
                                       (int[]){ring_neighbor(1), ring_neighbor(0)}, (int[]){1, 1},
                                       MPI_INFO_NULL, 0, &run->comm);
    run_allocate_buffers(run, (size_t)run->words * ranks);
    run_allocate_requests(run, has_root(flow) ? ranks : 1);
    prepare_blocks(run, row->collective);
    blocks.calls = run_allocate(run, run->request_count * sizeof *blocks.calls);
    for (int root = 0; root < run->request_count; root++) {
        struct call *call = &blocks.calls[root];
        *call = (struct call){.form = row->form,
                              .words = run->words,
                              .root = root,
                              .comm = run->comm == MPI_COMM_NULL ? WORLD : run->comm,
                              .request = &run->requests[root]};
        set_extents(call, flow);
        set_buffers(call, run, flow);
        if (row->form == PERSISTENT)
            row->collective->call(call);
    }
}

static const struct call *call_of_step(const struct run *run, long step)
{
    return &blocks.calls[run->request_count > 1 ? root_of(step) : 0];
}

static void collective_step(struct run *run)
{
    const struct collective_row *row = run->variant;
    const struct call *call = call_of_step(run, run->done);

    produce(run, run->out, call->first_given, call->given);
    if (call->form == PERSISTENT)
        MPI_Start(call->request);
    else
        row->collective->call(call);
    if (call->form == PERSISTENT || call->form == NONBLOCKING)
        MPI_Wait(call->request, MPI_STATUS_IGNORE);
    consume(call->result, call->taken);
}

static bool blocks_arrived(const struct run *run, const struct call *call, enum flow flow)
{
    for (int owner = 0; owner < ranks; owner++) {
        int first = blocks.offsets[flow == FLOW_ALLTOALL ? rank : owner];
        if (!holds(run, call->result + blocks.offsets[owner], blocks.counts[owner], owner, first))
            return false;
    }
    return true;
}

static size_t words_before_own_block(void)
{
    size_t words = 0;

    for (int other = 0; other < rank; other++)
        words += blocks.counts[other];
    return words;
}

static bool collective_correct(struct run *run)
{
    const struct collective_row *row = run->variant;
    const struct call *call = call_of_step(run, run->done - 1);
    enum flow flow = row->collective->flow;
    const double *result = call->result;
    size_t words = run->words;

    if (call->taken == 0)
        return true;
    switch (flow) {
    case FLOW_BCAST:
        return holds(run, result, words, call->root, 0);
    case FLOW_SCATTER:
        return holds(run, result, blocks.counts[rank], call->root, blocks.offsets[rank]);
    case FLOW_REDUCE:
    case FLOW_ALLREDUCE:
        return holds_sum(run, result, words, ranks, 0);
    case FLOW_REDUCE_SCATTER:
        return holds_sum(run, result, blocks.counts[rank], ranks, words_before_own_block());
    case FLOW_SCAN:
        return holds_sum(run, result, words, rank + 1, 0);
    case FLOW_EXSCAN:
        return rank == 0 || holds_sum(run, result, words, rank, 0);
    case FLOW_NEIGHBOR_ALLGATHER:
    case FLOW_NEIGHBOR_ALLTOALL:
        return holds(run, result, words, ring_neighbor(0), 0) &&
               holds(run, result + words, words, ring_neighbor(1), call->given - words);
    default:
        return blocks_arrived(run, call, flow);
    }
}

static void form_rows(const struct collective *collective, enum form form, const int *sizes)
{
    static const struct method method = {
        .prepare = prepare_collective, .step = collective_step, .correct = collective_correct};
    static const char *const suffixes[] = {"", "-in-place", "", "-init"};
    bool has_data = collective->flow != FLOW_NONE;
    char name[64];

    if (form == PERSISTENT && !HAVE_MPI_4)
        return;
    if (form == IN_PLACE && (!has_data || collective->flow == FLOW_BCAST))
        return;
    snprintf(name, sizeof name, "%s%s%s", form == NONBLOCKING ? "i" : "", collective->name,
             suffixes[form]);
    bench_rows(name, &method, &(struct collective_row){collective, form},
               has_data ? sizes : SIZES(0));
}

void coll_rows(void)
{
    for (size_t i = 0; i < LENGTH(collectives); i++) {
        form_rows(&collectives[i], BLOCKING, SIZES(24, 1000, 20008, 500008));
        form_rows(&collectives[i], IN_PLACE, SIZES(8, 100008));
    }
}

void icoll_rows(void)
{
    for (size_t i = 0; i < LENGTH(collectives); i++) {
        form_rows(&collectives[i], NONBLOCKING, SIZES(8, 5000, 300008));
        form_rows(&collectives[i], PERSISTENT, SIZES(40, 60008));
    }
}

void neighbor_rows(void)
{
    for (size_t i = 0; i < LENGTH(neighbor_collectives); i++) {
        form_rows(&neighbor_collectives[i], BLOCKING, SIZES(24, 3000, 120008));
        form_rows(&neighbor_collectives[i], NONBLOCKING, SIZES(800));
        form_rows(&neighbor_collectives[i], PERSISTENT, SIZES(800));
    }
}
