/* A request keeps what it needs, whatever the caller does with the arguments afterwards. */
#include "tests/mpi/coll/trial.h"

#include <string.h>

/* Every second of these many ints goes to each peer: too much for an eager message. */
enum {
    BLOCK = 20000
};

enum call {
    ALLTOALLV,
    ALLTOALLW,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
};

/* One direction of an exchange, with the arguments for any of those calls. */
struct half {
    int degree;
    int *data;
    int *counts;
    int *places;
    int *offsets;
    MPI_Aint *wide_offsets;
    MPI_Datatype type;
    MPI_Datatype *types;
};

static MPI_Datatype block_type(void)
{
    MPI_Datatype vector, type;
    MPI_Type_vector(BLOCK / 2, 1, 2, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, sizeof(int[BLOCK]), &type);
    MPI_Type_free(&vector);
    MPI_Type_commit(&type);
    return type;
}

static struct half half_create(int degree)
{
    struct half half = {
        .degree = degree,
        .data = case_allocate(degree + 1, sizeof(int[BLOCK])), /* an allgather always gives one */
        .counts = case_allocate(degree, sizeof(int)),
        .places = case_allocate(degree, sizeof(int)),
        .offsets = case_allocate(degree, sizeof(int)),
        .wide_offsets = case_allocate(degree, sizeof(MPI_Aint)),
        .type = block_type(),
        .types = case_allocate(degree, sizeof(MPI_Datatype)),
    };
    for (int i = 0; i < degree; i++) {
        half.counts[i] = 1;
        half.places[i] = i;
        half.wide_offsets[i] = half.offsets[i] = i * BLOCK * (int)sizeof(int);
        half.types[i] = block_type();
    }
    return half;
}

static void half_spoil(struct half *half)
{
    MPI_Type_free(&half->type);
    for (int i = 0; i < half->degree; i++) {
        MPI_Type_free(&half->types[i]);
        half->counts[i] = half->places[i] = half->offsets[i] = -1;
        half->wide_offsets[i] = -1;
    }
}

#define MAKE(name, nonblocking_name, ...)                                                          \
    (form == PERSISTENT ? MPI_##name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request)            \
                        : MPI_##nonblocking_name(__VA_ARGS__, comm, &request))

static MPI_Request make_request(MPI_Comm comm, enum form form, enum call call, struct half out,
                                struct half in)
{
    MPI_Request request;
    if (call == ALLTOALLV)
        MAKE(Alltoallv, Ialltoallv, out.data, out.counts, out.places, out.type, in.data, in.counts,
             in.places, in.type);
    else if (call == ALLTOALLW)
        MAKE(Alltoallw, Ialltoallw, out.data, out.counts, out.offsets, out.types, in.data,
             in.counts, in.offsets, in.types);
    else if (call == NEIGHBOR_ALLGATHER)
        MAKE(Neighbor_allgather, Ineighbor_allgather, out.data, 1, out.type, in.data, 1, in.type);
    else if (call == NEIGHBOR_ALLGATHERV)
        MAKE(Neighbor_allgatherv, Ineighbor_allgatherv, out.data, 1, out.type, in.data, in.counts,
             in.places, in.type);
    else if (call == NEIGHBOR_ALLTOALL)
        MAKE(Neighbor_alltoall, Ineighbor_alltoall, out.data, 1, out.type, in.data, 1, in.type);
    else if (call == NEIGHBOR_ALLTOALLV)
        MAKE(Neighbor_alltoallv, Ineighbor_alltoallv, out.data, out.counts, out.places, out.type,
             in.data, in.counts, in.places, in.type);
    else
        MAKE(Neighbor_alltoallw, Ineighbor_alltoallw, out.data, out.counts, out.wide_offsets,
             out.types, in.data, in.counts, in.wide_offsets, in.types);
    return request;
}

/* Frees COMM. SOURCES has the rank, in WORLD, behind each block that comes. */
static void exchange_and_spoil(MPI_Comm comm, enum form form, enum call call, int out_degree,
                               int in_degree, const int *sources)
{
    struct half out = half_create(out_degree);
    struct half in = half_create(in_degree);
    for (int i = 0; i < out_degree * BLOCK; i++)
        out.data[i] = rank * BLOCK + i % BLOCK + 1;
    MPI_Request request = make_request(comm, form, call, out, in);
    half_spoil(&out);
    half_spoil(&in);
    MPI_Comm_free(&comm);

    for (int run = 0; run < (form == PERSISTENT ? 2 : 1); run++) {
        if (form == PERSISTENT)
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < in_degree * BLOCK; i++)
            CHECK(in.data[i] == (i % 2 ? 0 : sources[i / BLOCK] * BLOCK + i % BLOCK + 1));
        memset(in.data, 0, sizeof(int) * in_degree * BLOCK);
    }
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

static int *ranks_from(int first)
{
    int *ranks = case_allocate(size, sizeof *ranks);
    for (int i = 0; i < size; i++)
        ranks[i] = first + i;
    return ranks;
}

CASE(alltoalls_outlive_their_arguments, 1)
{
    for (enum form form = NONBLOCKING; form <= PERSISTENT; form++) {
        for (enum call call = ALLTOALLV; call <= ALLTOALLW; call++) {
            MPI_Comm comm;
            MPI_Comm_dup(WORLD, &comm);
            exchange_and_spoil(comm, form, call, size, size, ranks_from(0));
        }
    }
}

CASE(alltoalls_outlive_their_intercommunicator, 2)
{
    for (enum form form = NONBLOCKING; form <= PERSISTENT; form++) {
        for (enum call call = ALLTOALLV; call <= ALLTOALLW; call++) {
            int side;
            int peers;
            MPI_Comm comm = make_intercommunicator(&side);
            MPI_Comm_remote_size(comm, &peers);
            exchange_and_spoil(comm, form, call, peers, peers, ranks_from(side ? 0 : size - peers));
        }
    }
}

/* Every rank sends to all higher ones. */
CASE(neighbor_collectives_outlive_their_arguments_with_unequal_degrees, 1)
{
    for (enum form form = NONBLOCKING; form <= PERSISTENT; form++) {
        for (enum call call = NEIGHBOR_ALLGATHER; call <= NEIGHBOR_ALLTOALLW; call++) {
            MPI_Comm graph;
            int higher = size - rank - 1;
            MPI_Dist_graph_create_adjacent(WORLD, rank, ranks_from(0), ranks_from(1), higher,
                                           ranks_from(rank + 1), ranks_from(1), MPI_INFO_NULL, 0,
                                           &graph);
            exchange_and_spoil(graph, form, call, higher, rank, ranks_from(0));
        }
    }
}

static void add_first_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] += ((int *)in)[i];
}

CASE(a_reduction_outlives_its_type_operation_and_communicator, 1)
{
    /* The later turns find shared memory, or set it up. */
    for (int earlier = 0; earlier < 8; earlier++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        for (int i = 0; i < earlier; i++)
            MPI_Barrier(comm);
        MPI_Datatype type;
        MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
        MPI_Type_commit(&type);
        MPI_Op op;
        MPI_Op_create(add_first_ints, 1, &op);
        int sums[] = {1, -1, rank, -1};
        int copies[] = {rank + 5, -1, rank + 6, -1};
        MPI_Request requests[2];
        MPI_Iallreduce(MPI_IN_PLACE, sums, 2, type, op, comm, &requests[0]);
        MPI_Ibcast(copies, 2, type, 0, comm, &requests[1]);
        MPI_Type_free(&type);
        MPI_Op_free(&op);
        MPI_Comm_free(&comm);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
        CHECK(sums[0] == size && sums[1] == -1 && sums[2] == size * (size - 1) / 2);
        CHECK(copies[0] == 5 && copies[1] == -1 && copies[2] == 6);
    }
}
