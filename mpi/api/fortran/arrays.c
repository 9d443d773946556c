#include "mpi/api/fortran/arrays.h"

struct degrees {
    int in;
    int out;
};

int comm_peers(MPI_Comm comm)
{
    int is_inter, size = 0;
    if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &is_inter))
        return 0;
    if (is_inter)
        PMPI_Comm_remote_size(comm, &size);
    else
        PMPI_Comm_size(comm, &size);
    return size;
}

static struct degrees degrees_in(MPI_Comm comm)
{
    struct degrees degrees = {0};
    int topology, answer = 0;
    if (comm == MPI_COMM_NULL || PMPI_Topo_test(comm, &topology))
        return degrees;
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &answer);
        degrees.in = degrees.out = 2 * answer;
    } else if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(comm, &answer);
        PMPI_Graph_neighbors_count(comm, answer, &degrees.in);
        degrees.out = degrees.in;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &degrees.in, &degrees.out, &answer);
    }
    return degrees;
}

int comm_indegree(MPI_Comm comm)
{
    return degrees_in(comm).in;
}

int comm_outdegree(MPI_Comm comm)
{
    return degrees_in(comm).out;
}

bool comm_has_rank(MPI_Comm comm, int rank)
{
    int own;
    return comm != MPI_COMM_NULL && !PMPI_Comm_rank(comm, &own) && own == rank;
}
