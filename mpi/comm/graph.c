/* Graph topologies, of which every process knows the whole. Ranks keep their order. */
#include "mpi/api/calls.h"
#include "mpi/comm/virtual_topology.h"
#include "mpi/object/checks.h"

/* Where the edges of NODE begin, which is also the number of edges of the nodes before it. */
static int first_edge(const int index[], int node)
{
    return node > 0 ? index[node - 1] : 0;
}

static int check_graph(const struct comm *comm, const char *name, int nnodes, const int index[],
                       const int edges[])
{
    int code;
    if ((code = comm_check_intra(comm, name)) ||
        (code = check_array(index, "index", nnodes, "nnodes")))
        return code;
    if (nnodes > comm->size)
        return fail(MPI_ERR_ARG, "nnodes is %d, but the size of %s is %d", nnodes, name,
                    comm->size);
    for (int node = 0; node < nnodes; node++)
        if (index[node] < first_edge(index, node))
            return fail(MPI_ERR_ARG, "index[%d] is %d, which is less than %d", node, index[node],
                        first_edge(index, node));
    int edge_count = first_edge(index, nnodes);
    code = check_array(edges, "edges", edge_count, "index");
    for (int i = 0; i < edge_count && !code; i++)
        if (edges[i] < 0 || edges[i] >= nnodes)
            code = fail(MPI_ERR_ARG, "edges[%d] is %d, but nnodes is %d", i, edges[i], nnodes);
    return code;
}

int mpi_graph_create(struct comm *comm_old, int nnodes, const int index[], const int edges[],
                     int reorder UNUSED, struct comm **comm_graph)
{
    int code = check_graph(comm_old, "comm_old", nnodes, index, edges);
    if (code)
        return code;
    struct comm *comm = *comm_graph = topology_comm_create(comm_old, nnodes);
    if (!comm)
        return MPI_SUCCESS;
    int first = first_edge(index, comm->rank);
    int degree = index[comm->rank] - first;
    struct virtual_topology *graph = topology_create(MPI_GRAPH, degree, degree);
    graph->index = ints_duplicate(index, nnodes);
    graph->edges = ints_duplicate(edges, first_edge(index, nnodes));
    for (int i = 0; i < degree; i++)
        graph->neighbors.sources[i] = graph->neighbors.destinations[i] = edges[first + i];
    comm_set_topology(comm, graph);
    return MPI_SUCCESS;
}

int mpi_graph_map(struct comm *comm, int nnodes, const int index[], const int edges[], int *newrank)
{
    int code = check_graph(comm, "comm", nnodes, index, edges);
    if (!code)
        *newrank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return code;
}

int mpi_graphdims_get(struct comm *comm, int *nnodes, int *nedges)
{
    int code = topology_check(comm, MPI_GRAPH);
    if (code)
        return code;
    *nnodes = comm->size;
    *nedges = first_edge(comm_topology(comm)->index, comm->size);
    return MPI_SUCCESS;
}

int mpi_graph_get(struct comm *comm, int maxindex, int maxedges, int index[], int edges[])
{
    const struct virtual_topology *graph = comm_topology(comm);
    int code;
    if ((code = topology_check(comm, MPI_GRAPH)) ||
        (code = ints_report(graph->index, comm->size, index, "index", maxindex, "maxindex")))
        return code;
    int edge_count = first_edge(graph->index, comm->size);
    return ints_report(graph->edges, edge_count, edges, "edges", maxedges, "maxedges");
}

int mpi_graph_neighbors_count(struct comm *comm, int rank, int *nneighbors)
{
    int code = topology_check(comm, MPI_GRAPH);
    if (code)
        return code;
    if (rank < 0 || rank >= comm->size)
        return refuse_rank(MPI_ERR_RANK, rank, "rank", comm);
    *nneighbors = comm_topology(comm)->index[rank] - first_edge(comm_topology(comm)->index, rank);
    return MPI_SUCCESS;
}

int mpi_graph_neighbors(struct comm *comm, int rank, int maxneighbors, int neighbors[])
{
    int degree = 0;
    int code = mpi_graph_neighbors_count(comm, rank, &degree);
    if (code)
        return code;
    const int *edges = comm_topology(comm)->edges + first_edge(comm_topology(comm)->index, rank);
    return ints_report(edges, degree, neighbors, "neighbors", maxneighbors, "maxneighbors");
}
