/* Neighbourhood collectives, against a plain reference. */
#include "tests/mpi/coll/trial.h"

enum {
    DEGREE_MAX = 64
};

enum variant {
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    VARIANT_COUNT,
};

/* An edge is named by its sender and by its place among that rank's destinations. */
struct edges {
    int count;
    int peers[DEGREE_MAX];
    int senders[DEGREE_MAX];
    int places[DEGREE_MAX];
};

static struct edges incoming;
static struct edges outgoing;

static void add_edge(struct edges *edges, int peer, int sender, int place)
{
    CHECK(edges->count < DEGREE_MAX);
    edges->peers[edges->count] = peer;
    edges->senders[edges->count] = sender;
    edges->places[edges->count++] = place;
}

struct half {
    struct spread spread;
    struct array array;
    uint32_t streams[DEGREE_MAX];
    MPI_Aint offsets[DEGREE_MAX];
    MPI_Datatype types[DEGREE_MAX];
};

static struct half half_create(const struct trial *trial, const struct edges *edges,
                               enum variant variant)
{
    struct half half = {.spread = spread_create(edges->count)};
    bool is_regular = variant == ALLGATHER || variant == ALLTOALL;
    for (int i = 0; i < edges->count; i++) {
        half.streams[i] =
            stream_of(0, edges->senders[i], variant <= ALLGATHERV ? ANYONE : edges->places[i]);
        half.spread.counts[i] = is_regular ? trial->count : trial_count_for(trial, half.streams[i]);
        half.spread.displacements[i] = i * trial->count;
    }
    if (is_regular)
        half.spread.total = edges->count * trial->count;
    else
        spread_place(&half.spread, edges->count);
    half.array = array_create(trial, half.spread.total, edges == &outgoing);
    for (int i = 0; i < edges->count; i++) {
        half.offsets[i] =
            (MPI_Aint)sizeof(uint32_t) * half.spread.displacements[i] * half.array.stride;
        half.types[i] = half.array.type;
    }
    return half;
}

static void call_allgather(struct trial *trial, bool varies, const struct array *own,
                           const struct half *in)
{
    if (varies)
        TRIAL_CALL(trial, Neighbor_allgatherv, Ineighbor_allgatherv, own->start, own->count,
                   own->type, in->array.start, in->spread.counts, in->spread.displacements,
                   in->array.type);
    else
        TRIAL_CALL(trial, Neighbor_allgather, Ineighbor_allgather, own->start, own->count,
                   own->type, in->array.start, trial->count, in->array.type);
}

static void call_alltoall(struct trial *trial, enum variant variant, const struct half *out,
                          const struct half *in)
{
    if (variant == ALLTOALL)
        TRIAL_CALL(trial, Neighbor_alltoall, Ineighbor_alltoall, out->array.start, trial->count,
                   out->array.type, in->array.start, trial->count, in->array.type);
    else if (variant == ALLTOALLV)
        TRIAL_CALL(trial, Neighbor_alltoallv, Ineighbor_alltoallv, out->array.start,
                   out->spread.counts, out->spread.displacements, out->array.type, in->array.start,
                   in->spread.counts, in->spread.displacements, in->array.type);
    else
        TRIAL_CALL(trial, Neighbor_alltoallw, Ineighbor_alltoallw, out->array.start,
                   out->spread.counts, out->offsets, out->types, in->array.start, in->spread.counts,
                   in->offsets, in->types);
}

static void try_neighbors(struct trial *trial)
{
    enum variant variant = trial_draw(trial, 1, VARIANT_COUNT);
    struct half out = half_create(trial, &outgoing, variant);
    struct half in = half_create(trial, &incoming, variant);
    uint32_t own_stream = stream_of(0, trial->rank, ANYONE);
    struct array own = array_create(
        trial, variant == ALLGATHER ? trial->count : trial_count_for(trial, own_stream), 2);
    while (trial_next_run(trial)) {
        array_fill(&own, trial, 0, own.count, own_stream);
        for (int i = 0; i < outgoing.count; i++)
            array_fill(&out.array, trial, out.spread.displacements[i], out.spread.counts[i],
                       out.streams[i]);
        /* A block from MPI_PROC_NULL stays as it is. */
        for (int i = 0; i < incoming.count; i++)
            if (incoming.peers[i] == MPI_PROC_NULL)
                array_fill(&in.array, trial, in.spread.displacements[i], in.spread.counts[i],
                           in.streams[i]);
        if (variant <= ALLGATHERV)
            call_allgather(trial, variant == ALLGATHERV, &own, &in);
        else
            call_alltoall(trial, variant, &out, &in);
        for (int i = 0; i < incoming.count; i++)
            array_expect(&in.array, trial, in.spread.displacements[i], in.spread.counts[i],
                         in.streams[i]);
    }
    array_destroy(&own);
    array_destroy(&out.array);
    array_destroy(&in.array);
}

/* In a periodic dimension of one or two ranks, the same rank is on both sides. */
CASE(cartesian_neighbors_match_the_reference, 1)
{
    int pair = size % 2 ? 1 : 2;
    int dimensions[] = {pair, size / pair, 1, 1};
    int periods[] = {1, size % 4 == 3, 1, 0};
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 4, dimensions, periods, 0, &grid);
    incoming.count = outgoing.count = 0;
    for (int dimension = 0; dimension < 4; dimension++) {
        int sides[2];
        MPI_Cart_shift(grid, dimension, 1, &sides[0], &sides[1]);
        for (int side = 0; side < 2; side++) {
            add_edge(&outgoing, sides[side], rank, 2 * dimension + side);
            add_edge(&incoming, sides[side], sides[side], 2 * dimension + !side);
        }
    }
    trials_run_on(grid, 0, 40, try_neighbors);
    MPI_Comm_free(&grid);
}

/* A rank has up to three random edges, which may repeat or lead to itself. */
CASE(graph_neighbors_match_the_reference, 1)
{
    incoming.count = outgoing.count = 0;
    for (int sender = 0; sender < size; sender++) {
        for (int place = 0; place < (sender + 3) % 4; place++) {
            int receiver = (int)random_below(size);
            if (sender == rank)
                add_edge(&outgoing, receiver, sender, place);
            if (receiver == rank)
                add_edge(&incoming, sender, sender, place);
        }
    }
    int weights[DEGREE_MAX] = {0};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(WORLD, incoming.count, incoming.peers, weights, outgoing.count,
                                   outgoing.peers, weights, MPI_INFO_NULL, 0, &graph);
    trials_run_on(graph, 0, 40, try_neighbors);
    MPI_Comm_free(&graph);
}
