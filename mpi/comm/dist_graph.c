/* Distributed graph topologies, in which a process knows its own edges. Ranks keep their order. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/comm/virtual_topology.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/checks.h"

#include <stdlib.h>
#include <string.h>

/* One end of an edge, as it is sent to the process at that end. */
struct edge_end {
    int is_outgoing;
    int other;
    int weight;
};

enum {
    INTS_PER_END = sizeof(struct edge_end) / sizeof(int)
};

/* Ends, sorted by rank. */
struct edge_ends {
    MPI_Count *counts; /* these two are in ints */
    MPI_Count *starts;
    struct edge_end *ends;
    size_t end_count;
};

static int check_ranks(const struct comm *comm, const int ranks[], const char *name, int count,
                       const char *count_name)
{
    int code = check_array(ranks, name, count, count_name);
    for (int i = 0; i < count && !code; i++)
        if (ranks[i] < 0 || ranks[i] >= comm->size)
            code = fail(MPI_ERR_RANK, "%s[%d] is %d, but comm_old has ranks 0 to %d", name, i,
                        ranks[i], comm->size - 1);
    return code;
}

static int check_weights(const int *weights, const char *name, int count)
{
    if (weights == MPI_UNWEIGHTED || count == 0)
        return MPI_SUCCESS;
    if (!weights || weights == MPI_WEIGHTS_EMPTY)
        return fail(MPI_ERR_ARG, "%s is %s", name, weights ? "MPI_WEIGHTS_EMPTY" : "NULL");
    for (int i = 0; i < count; i++)
        if (weights[i] < 0)
            return fail(MPI_ERR_ARG, "%s[%d] is %d", name, i, weights[i]);
    return MPI_SUCCESS;
}

static struct virtual_topology *create_graph(int indegree, int outdegree, bool weighted)
{
    struct virtual_topology *graph = topology_create(MPI_DIST_GRAPH, indegree, outdegree);
    graph->weighted = weighted;
    graph->source_weights = memory_zeroed(indegree, sizeof(int));
    graph->destination_weights = memory_zeroed(outdegree, sizeof(int));
    return graph;
}

static struct comm *create_comm(struct comm *parent, struct virtual_topology *graph,
                                struct info *info)
{
    struct comm *comm = topology_comm_create(parent, parent->size);
    comm_set_topology(comm, graph);
    comm_apply_hints(comm, info);
    return comm;
}

static int weight_at(const int *weights, int index)
{
    return weights == MPI_UNWEIGHTED ? 1 : weights[index];
}

int mpi_dist_graph_create_adjacent(struct comm *comm_old, int indegree, const int sources[],
                                   const int *sourceweights, int outdegree,
                                   const int destinations[], const int *destweights,
                                   struct info *info, int reorder UNUSED,
                                   struct comm **comm_dist_graph)
{
    int code;
    if ((code = comm_check_intra(comm_old, "comm_old")) ||
        (code = check_ranks(comm_old, sources, "sources", indegree, "indegree")) ||
        (code = check_ranks(comm_old, destinations, "destinations", outdegree, "outdegree")) ||
        (code = check_weights(sourceweights, "sourceweights", indegree)) ||
        (code = check_weights(destweights, "destweights", outdegree)))
        return code;
    bool weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
    struct virtual_topology *graph = create_graph(indegree, outdegree, weighted);
    for (int i = 0; i < indegree; i++) {
        graph->neighbors.sources[i] = sources[i];
        graph->source_weights[i] = weight_at(sourceweights, i);
    }
    for (int i = 0; i < outdegree; i++) {
        graph->neighbors.destinations[i] = destinations[i];
        graph->destination_weights[i] = weight_at(destweights, i);
    }
    *comm_dist_graph = create_comm(comm_old, graph, info);
    return MPI_SUCCESS;
}

static struct edge_ends edge_ends_create(int size)
{
    return (struct edge_ends){.counts = memory_zeroed(size, sizeof(MPI_Count)),
                              .starts = memory_zeroed(size, sizeof(MPI_Count))};
}

/* Once the counts are known. */
static void edge_ends_allocate(struct edge_ends *all, int size)
{
    MPI_Count total = 0;
    for (int rank = 0; rank < size; rank++) {
        all->starts[rank] = total;
        total += all->counts[rank];
    }
    all->end_count = total / INTS_PER_END;
    all->ends = memory_zeroed(all->end_count, sizeof *all->ends);
}

/* Only counts the end, until there is room. */
static void edge_ends_add(struct edge_ends *all, int rank, struct edge_end end)
{
    if (all->ends)
        all->ends[(all->starts[rank] + all->counts[rank]) / INTS_PER_END] = end;
    all->counts[rank] += INTS_PER_END;
}

static void edge_ends_free(struct edge_ends *all)
{
    free(all->counts);
    free(all->starts);
    free(all->ends);
}

static void add_edges(struct edge_ends *all, int n, const int sources[], const int degrees[],
                      const int destinations[], const int *weights)
{
    for (int i = 0, edge = 0; i < n; i++) {
        for (int end = edge + degrees[i]; edge < end; edge++) {
            int weight = weight_at(weights, edge);
            edge_ends_add(all, sources[i], (struct edge_end){true, destinations[edge], weight});
            edge_ends_add(all, destinations[edge], (struct edge_end){false, sources[i], weight});
        }
    }
}

static struct numbers wide(const MPI_Count *items)
{
    return (struct numbers){items, true};
}

static int exchange_ends(struct comm *comm, const struct edge_ends *out, struct edge_ends *in)
{
    struct datatype *count = datatype_named(MPI_COUNT);
    struct datatype *integer = datatype_named(MPI_INT);
    int code = mpi_alltoall(out->counts, 1, count, in->counts, 1, count, comm, BLOCKING);
    if (code)
        return code;
    edge_ends_allocate(in, comm->size);
    return mpi_alltoallv(out->ends, wide(out->counts), wide(out->starts), integer, in->ends,
                         wide(in->counts), wide(in->starts), integer, comm, BLOCKING);
}

/* Both ends of parallel edges see them in the same order, so their messages pair up. */
static struct virtual_topology *assemble(const struct edge_ends *all, bool weighted)
{
    int outdegree = 0;
    for (size_t i = 0; i < all->end_count; i++)
        outdegree += all->ends[i].is_outgoing;
    struct virtual_topology *graph =
        create_graph((int)(all->end_count - outdegree), outdegree, weighted);
    for (size_t i = 0, in = 0, out = 0; i < all->end_count; i++) {
        const struct edge_end *end = &all->ends[i];
        if (end->is_outgoing) {
            graph->neighbors.destinations[out] = end->other;
            graph->destination_weights[out++] = end->weight;
        } else {
            graph->neighbors.sources[in] = end->other;
            graph->source_weights[in++] = end->weight;
        }
    }
    return graph;
}

static int count_edges(int n, const int degrees[], int *count)
{
    int code = check_array(degrees, "degrees", n, "n");
    for (int i = 0; i < n && !code; i++)
        if (degrees[i] < 0 || __builtin_add_overflow(*count, degrees[i], count))
            code = fail(MPI_ERR_ARG, "degrees[%d] is %d", i, degrees[i]);
    return code;
}

int mpi_dist_graph_create(struct comm *comm_old, int n, const int sources[], const int degrees[],
                          const int destinations[], const int *weights, struct info *info,
                          int reorder UNUSED, struct comm **comm_dist_graph)
{
    int edge_count = 0;
    int code;
    if ((code = comm_check_intra(comm_old, "comm_old")) ||
        (code = check_ranks(comm_old, sources, "sources", n, "n")) ||
        (code = count_edges(n, degrees, &edge_count)) ||
        (code = check_ranks(comm_old, destinations, "destinations", edge_count, "degrees")) ||
        (code = check_weights(weights, "weights", edge_count)))
        return code;

    struct edge_ends out = edge_ends_create(comm_old->size);
    add_edges(&out, n, sources, degrees, destinations, weights);
    edge_ends_allocate(&out, comm_old->size);
    memset(out.counts, 0, comm_old->size * sizeof *out.counts);
    add_edges(&out, n, sources, degrees, destinations, weights);

    struct edge_ends in = edge_ends_create(comm_old->size);
    code = exchange_ends(comm_internal(comm_old, PURPOSE_GRAPH), &out, &in);
    if (!code)
        *comm_dist_graph = create_comm(comm_old, assemble(&in, weights != MPI_UNWEIGHTED), info);
    edge_ends_free(&out);
    edge_ends_free(&in);
    return code;
}

int mpi_dist_graph_neighbors_count(struct comm *comm, int *indegree, int *outdegree, int *weighted)
{
    int code = topology_check(comm, MPI_DIST_GRAPH);
    if (code)
        return code;
    *indegree = comm->neighbors->source_count;
    *outdegree = comm->neighbors->destination_count;
    *weighted = comm_topology(comm)->weighted;
    return MPI_SUCCESS;
}

static bool wants_weights(const struct virtual_topology *graph, const int *weights)
{
    return graph->weighted && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
}

int mpi_dist_graph_neighbors(struct comm *comm, int maxindegree, int sources[], int *sourceweights,
                             int maxoutdegree, int destinations[], int *destweights)
{
    int code = topology_check(comm, MPI_DIST_GRAPH);
    if (code)
        return code;
    const struct virtual_topology *graph = comm_topology(comm);
    int in = graph->neighbors.source_count;
    int out = graph->neighbors.destination_count;
    code =
        ints_report(graph->neighbors.sources, in, sources, "sources", maxindegree, "maxindegree");
    if (!code)
        code = ints_report(graph->neighbors.destinations, out, destinations, "destinations",
                           maxoutdegree, "maxoutdegree");
    if (!code && wants_weights(graph, sourceweights))
        code = ints_report(graph->source_weights, in, sourceweights, "sourceweights", maxindegree,
                           "maxindegree");
    if (!code && wants_weights(graph, destweights))
        code = ints_report(graph->destination_weights, out, destweights, "destweights",
                           maxoutdegree, "maxoutdegree");
    return code;
}
