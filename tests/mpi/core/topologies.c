/* Grids and graphs. */
#include "tests/mpi/queries.h"

static int kind_of(MPI_Comm comm)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

/* The least difference between the largest and the smallest of three factors. */
static int best_spread(int number)
{
    int best = number;
    for (int a = 1; a * a * a <= number; a++)
        for (int b = a; a * b * b <= number; b++)
            if (number % (a * b) == 0 && number / (a * b) - a < best)
                best = number / (a * b) - a;
    return best;
}

CASE(dims_are_balanced, 1)
{
    for (int number = 1; number < 1500; number++) {
        int dims[4] = {0, 2, 0, 0};
        MPI_Dims_create(2 * number, 4, dims);
        CHECK(dims[1] == 2 && dims[0] * dims[2] * dims[3] == number);
        CHECK(dims[0] >= dims[2] && dims[2] >= dims[3]);
        CHECK_EQUAL(dims[0] - dims[3], best_spread(number));
    }
    int powers[4] = {0};
    MPI_Dims_create(729, 4, powers);
    CHECK(memcmp(powers, (int[]){9, 9, 3, 3}, sizeof powers) == 0);
    int tied[3] = {0}; /* with 42, 40 and 33 */
    MPI_Dims_create(55440, 3, tied);
    CHECK(tied[0] == 44 && tied[1] == 36 && tied[2] == 35);
    int five[5] = {0}; /* with 31, 12, 12, 7 and 7 */
    MPI_Dims_create(218736, 5, five);
    CHECK(memcmp(five, (int[]){31, 14, 9, 8, 7}, sizeof five) == 0);
    /* A prime, the ints with the most divisors and the most factors, and one with many ties. */
    const int hard[] = {INT32_MAX, 2095133040, 1 << 30, 1021 * 1814400};
    for (int i = 0; i < 4; i++) {
        for (int ndims = 1; ndims <= 40; ndims += 1 + ndims / 4) {
            int dims[40] = {0};
            MPI_Dims_create(hard[i], ndims, dims);
            int64_t product = 1;
            for (int j = 0; j < ndims; j++)
                product *= dims[j];
            CHECK_EQUAL(product, hard[i]);
        }
    }
    CHECK_REFUSED(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS, "nnodes is 7");
    CHECK_REFUSED(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS, "nnodes is 8");
    CHECK_REFUSED(MPI_Dims_create(8, 2, (int[]){0, -1}), MPI_ERR_DIMS, "dims[1]");
}

CASE(a_grid_wraps_only_where_it_is_periodic, 2)
{
    int rows = size / 2;
    MPI_Comm original, grid, column;
    MPI_Cart_create(WORLD, 2, (int[]){rows, 2}, (int[]){7, 0}, true, &original);
    CHECK((original == MPI_COMM_NULL) == (rank >= 2 * rows));
    if (original == MPI_COMM_NULL)
        return;
    MPI_Comm_dup(original, &grid);
    MPI_Comm_free(&original);
    CHECK_EQUAL(kind_of(grid), MPI_CART);

    int dims[2], periods[2], coords[2], source, dest;
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(dims[0] == rows && periods[0] == 1 && coords[0] == rank / 2 && coords[1] == rank % 2);
    MPI_Cart_rank(grid, (int[]){coords[0] - 3 * rows, coords[1]}, &dest);
    CHECK_EQUAL(dest, rank);
    MPI_Cart_shift(grid, 0, 1 + rows, &source, &dest);
    CHECK(dest == (rank + 2) % (2 * rows) && (source + 2) % (2 * rows) == rank);
    MPI_Cart_shift(grid, 1, 1, &source, &dest);
    CHECK_EQUAL(dest, rank % 2 ? MPI_PROC_NULL : rank + 1);
    CHECK_EQUAL(source, rank % 2 ? rank - 1 : MPI_PROC_NULL);

    MPI_Cart_sub(grid, (int[]){true, false}, &column);
    MPI_Cart_get(column, 1, dims, periods, coords);
    CHECK(dims[0] == rows && periods[0] && coords[0] == rank / 2);
    CHECK_EQUAL(sum_over(column, rank), rows * (rows - 1 + rank % 2));
    MPI_Comm_free(&column);

    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    CHECK_REFUSED(MPI_Cart_rank(grid, (int[]){0, 2}, &dest), MPI_ERR_ARG, "coords[1]");
    CHECK_REFUSED(MPI_Cart_shift(grid, 2, 1, &source, &dest), MPI_ERR_ARG, "direction");
    CHECK_REFUSED(MPI_Cart_coords(grid, size, 2, coords), MPI_ERR_RANK, "rank");
    CHECK_REFUSED(MPI_Cart_coords(grid, 0, 1, coords), MPI_ERR_ARG, "maxdims");
    MPI_Comm_free(&grid);
}

CASE(a_graph_is_known_to_all, 1)
{
    /* A star: the first node has an edge to each of the others, and they have one to it. */
    int *index = case_allocate(size, sizeof(int));
    int *edges = case_allocate(size, 2 * sizeof(int));
    int *got = case_allocate(size, 3 * sizeof(int));
    for (int i = 0; i < size; i++) {
        index[i] = size - 1 + i;
        edges[i] = (i + 1) % size;
    }
    MPI_Comm graph;
    MPI_Graph_create(WORLD, size, index, edges, false, &graph);
    CHECK_EQUAL(kind_of(graph), MPI_GRAPH);
    int nodes, count;
    MPI_Graphdims_get(graph, &nodes, &count);
    CHECK(nodes == size && count == 2 * (size - 1));
    MPI_Graph_get(graph, nodes, count, got, got + size);
    CHECK(memcmp(got, index, size * sizeof(int)) == 0);
    CHECK(memcmp(got + size, edges, count * sizeof(int)) == 0);
    MPI_Graph_neighbors_count(graph, rank, &count);
    CHECK_EQUAL(count, rank == 0 ? size - 1 : 1);
    MPI_Graph_neighbors(graph, rank, count, got);
    CHECK(count == 0 || got[0] == (rank == 0));
    MPI_Comm_free(&graph);
}

CASE(edges_reach_both_their_ends, 1)
{
    /* The last rank alone describes a ring, with two edges of different weights at each step. */
    int *sources = case_allocate(size, sizeof(int));
    int *degrees = case_allocate(size, sizeof(int));
    int *destinations = case_allocate(size, 2 * sizeof(int));
    int *weights = case_allocate(size, 2 * sizeof(int));
    for (int edge = 0; edge < 2 * size; edge++) {
        sources[edge / 2] = edge / 2;
        degrees[edge / 2] = 2;
        destinations[edge] = (edge / 2 + 1) % size;
        weights[edge] = edge;
    }
    MPI_Comm ring;
    MPI_Dist_graph_create(WORLD, rank == size - 1 ? size : 0, sources, degrees, destinations,
                          weights, MPI_INFO_NULL, false, &ring);
    int indegree, outdegree, weighted, in[2], in_weights[2], out[2], out_weights[2];
    int previous = (rank + size - 1) % size;
    MPI_Dist_graph_neighbors_count(ring, &indegree, &outdegree, &weighted);
    CHECK(kind_of(ring) == MPI_DIST_GRAPH && indegree == 2 && outdegree == 2 && weighted);
    MPI_Dist_graph_neighbors(ring, 2, in, in_weights, 2, out, out_weights);
    for (int i = 0; i < 2; i++) {
        CHECK(in[i] == previous && in_weights[i] == 2 * previous + i);
        CHECK(out[i] == (rank + 1) % size && out_weights[i] == 2 * rank + i);
    }
    MPI_Comm_free(&ring);

    MPI_Dist_graph_create_adjacent(WORLD, 1, in, MPI_UNWEIGHTED, 1, out, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, false, &ring);
    MPI_Dist_graph_neighbors_count(ring, &indegree, &outdegree, &weighted);
    CHECK(indegree == 1 && outdegree == 1 && !weighted);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, ring);
    CHECK_EQUAL(in[0], previous);
    MPI_Comm_free(&ring);
}

CASE(a_map_leaves_out_the_ranks_beyond_its_nodes, 2)
{
    int expected = rank < 2 ? rank : MPI_UNDEFINED;
    int mapped;
    MPI_Cart_map(WORLD, 2, (int[]){1, 2}, (int[]){0, 1}, &mapped);
    CHECK_EQUAL(mapped, expected);
    MPI_Graph_map(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, &mapped);
    CHECK_EQUAL(mapped, expected);
}

CASE(topologies_refuse_bad_arguments, 1)
{
    MPI_Comm comm;
    int zero = 0;
    int one = 1;
    int negative = -1;
    CHECK_EQUAL(kind_of(WORLD), MPI_UNDEFINED);
    CHECK_REFUSED(MPI_Cartdim_get(WORLD, &zero), MPI_ERR_TOPOLOGY, "comm has no Cartesian");
    CHECK_REFUSED(MPI_Graphdims_get(WORLD, &zero, &zero), MPI_ERR_TOPOLOGY, "comm has no graph");
    CHECK_REFUSED(MPI_Cart_create(WORLD, 1, &zero, &zero, 0, &comm), MPI_ERR_DIMS, "dims[0]");
    CHECK_REFUSED(MPI_Cart_create(WORLD, 1, (int[]){size + 1}, &zero, 0, &comm), MPI_ERR_ARG,
                  "dims");
    CHECK_REFUSED(MPI_Graph_create(WORLD, 1, &one, &one, 0, &comm), MPI_ERR_ARG, "edges[0]");
    CHECK_REFUSED(
        MPI_Dist_graph_create(WORLD, 1, &zero, &one, &size, &one, MPI_INFO_NULL, 0, &comm),
        MPI_ERR_RANK, "destinations[0]");
    CHECK_REFUSED(MPI_Dist_graph_create_adjacent(WORLD, 1, &zero, &negative, 0, NULL,
                                                 MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &comm),
                  MPI_ERR_ARG, "sourceweights[0]");
}
