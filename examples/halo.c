/* halo: heat spreads over a plate that is divided among the ranks in two dimensions.
 *
 * Every step, the exchange of edges and the computation alike, is put on a stream, and the main
 * thread only waits at the end. A rank at the rim of the plate has no neighbour on that side, and
 * leaves those requests null. Each rank checks its part against a serial computation.
 *
 *   mpicc halo.c -o halo && mpiexec -n 4 ./halo
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TILE = 32,
    STEPS = 50,
    SIDES = 4
};

/* A square of cells, with a frame of one cell around it. */
struct grid {
    int rows;
    int columns;
    double *cells;
    double *next;
};

struct side {
    int neighbor;
    MPI_Datatype type;
    double *edge; /* ours, which we send */
    double *halo; /* the neighbour's */
};

static double *cell(const struct grid *grid, int row, int column)
{
    return &grid->cells[(row + 1) * (grid->columns + 2) + column + 1];
}

static struct grid create_grid(int rows, int columns, int first_row, int first_column)
{
    struct grid grid = {rows, columns, calloc((size_t)(rows + 2) * (columns + 2), sizeof(double)),
                        calloc((size_t)rows * columns, sizeof(double))};
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            *cell(&grid, row, column) = ((first_row + row) * 7 + (first_column + column) * 3) % 100;
    return grid;
}

static void free_grid(struct grid *grid)
{
    free(grid->cells);
    free(grid->next);
}

static void relax(void *argument)
{
    struct grid *grid = argument;
    double *next = grid->next;
    for (int row = 0; row < grid->rows; row++)
        for (int column = 0; column < grid->columns; column++)
            *next++ = (*cell(grid, row - 1, column) + *cell(grid, row + 1, column) +
                       *cell(grid, row, column - 1) + *cell(grid, row, column + 1)) /
                      4;
    next = grid->next;
    for (int row = 0; row < grid->rows; row++)
        for (int column = 0; column < grid->columns; column++)
            *cell(grid, row, column) = *next++;
}

static void enqueue_exchange(const struct side sides[SIDES], MPI_Comm comm)
{
    MPI_Request requests[SIDES][2];
    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &sides[i];
        requests[i][0] = requests[i][1] = MPI_REQUEST_NULL;
        if (side->neighbor == MPI_PROC_NULL)
            continue;
        MPIX_Irecv_enqueue(side->halo, 1, side->type, side->neighbor, 0, comm, &requests[i][0]);
        MPIX_Isend_enqueue(side->edge, 1, side->type, side->neighbor, 0, comm, &requests[i][1]);
    }
    MPIX_Waitall_enqueue(2 * SIDES, &requests[0][0], MPI_STATUSES_IGNORE);
}

static void solve(struct grid *tile, MPI_Comm plate)
{
    MPI_Datatype row;
    MPI_Datatype column;
    MPI_Type_contiguous(TILE, MPI_DOUBLE, &row);
    MPI_Type_vector(TILE, 1, TILE + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&row);
    MPI_Type_commit(&column);
    struct side sides[SIDES] = {
        {.type = row, .edge = cell(tile, 0, 0), .halo = cell(tile, -1, 0)},
        {.type = row, .edge = cell(tile, TILE - 1, 0), .halo = cell(tile, TILE, 0)},
        {.type = column, .edge = cell(tile, 0, 0), .halo = cell(tile, 0, -1)},
        {.type = column, .edge = cell(tile, 0, TILE - 1), .halo = cell(tile, 0, TILE)},
    };
    MPI_Cart_shift(plate, 0, 1, &sides[0].neighbor, &sides[1].neighbor);
    MPI_Cart_shift(plate, 1, 1, &sides[2].neighbor, &sides[3].neighbor);

    MPIX_Stream stream;
    MPI_Comm comm;
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(plate, stream, &comm);
    for (int step = 0; step < STEPS; step++) {
        enqueue_exchange(sides, comm);
        MPIX_Stream_enqueue_function(stream, relax, tile);
    }
    MPIX_Stream_synchronize(stream);

    MPI_Comm_free(&comm);
    MPIX_Stream_free(&stream);
    MPI_Type_free(&row);
    MPI_Type_free(&column);
}

/* The same sums in the same order, so the results are equal to the bit. */
static int count_differences(const struct grid *tile, const int dims[2], const int coords[2])
{
    struct grid whole = create_grid(dims[0] * TILE, dims[1] * TILE, 0, 0);
    for (int step = 0; step < STEPS; step++)
        relax(&whole);
    int differences = 0;
    for (int row = 0; row < TILE; row++)
        for (int column = 0; column < TILE; column++)
            differences += *cell(tile, row, column) !=
                           *cell(&whole, coords[0] * TILE + row, coords[1] * TILE + column);
    free_grid(&whole);
    return differences;
}

int main(int argc, char **argv)
{
    int size;
    int rank;
    int dims[2] = {0, 0};
    int coords[2];
    MPI_Comm plate;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){0, 0}, 0, &plate);
    MPI_Comm_rank(plate, &rank);
    MPI_Cart_coords(plate, rank, 2, coords);

    struct grid tile = create_grid(TILE, TILE, coords[0] * TILE, coords[1] * TILE);
    solve(&tile, plate);
    int differences = count_differences(&tile, dims, coords);
    MPI_Allreduce(MPI_IN_PLACE, &differences, 1, MPI_INT, MPI_SUM, plate);
    if (rank == 0)
        printf("%d x %d ranks: %d cells differ from the serial result\n", dims[0], dims[1],
               differences);

    free_grid(&tile);
    MPI_Comm_free(&plate);
    MPI_Finalize();
    return differences != 0;
}
