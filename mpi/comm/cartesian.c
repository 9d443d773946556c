/* Cartesian topologies. Ranks keep their order, and the last dimension varies fastest. */
#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/comm/virtual_topology.h"
#include "mpi/object/checks.h"

#include <stdlib.h>

static int check_grid(const struct comm *comm, const char *name, int ndims, const int dims[],
                      const int periods[], int *size)
{
    if (ndims < 0)
        return fail(MPI_ERR_DIMS, "ndims is %d", ndims);
    int code;
    if ((code = comm_check_intra(comm, name)) ||
        (code = check_array(dims, "dims", ndims, "ndims")) ||
        (code = check_array(periods, "periods", ndims, "ndims")))
        return code;
    *size = 1;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] <= 0)
            return fail(MPI_ERR_DIMS, "dims[%d] is %d", i, dims[i]);
        if (dims[i] > comm->size / *size)
            return fail(MPI_ERR_ARG, "dims needs more processes than the %d of %s", comm->size,
                        name);
        *size *= dims[i];
    }
    return MPI_SUCCESS;
}

/* Wraps around if the dimension is periodic, and otherwise is -1 outside it. */
HOT int wrap(const struct virtual_topology *grid, int dimension, int64_t coordinate)
{
    int length = grid->dims[dimension];
    if (coordinate >= 0 && coordinate < length)
        return (int)coordinate;
    if (!grid->periods[dimension])
        return -1;
    /* A neighbour needs no division. */
    if (coordinate < -length || coordinate >= 2L * length)
        coordinate %= length;
    if (coordinate < 0)
        return (int)(coordinate + length);
    return (int)(coordinate >= length ? coordinate - length : coordinate);
}

/* RANK is ours. */
HOT int shift(const struct virtual_topology *grid, int rank, int dimension, int64_t distance)
{
    int stride = 1;
    for (int i = dimension + 1; i < grid->ndims; i++)
        stride *= grid->dims[i];
    int from = grid->coordinates[dimension];
    int to = wrap(grid, dimension, from + distance);
    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride;
}

static void find_coordinates(const struct virtual_topology *grid, int rank, int coords[])
{
    for (int i = grid->ndims - 1; i >= 0; i--) {
        int length = grid->dims[i];
        int rest = rank < length ? 0 : rank / length;
        coords[i] = rank - rest * length;
        rank = rest;
    }
}

static void lay_out(struct comm *comm, int ndims, const int dims[], const int periods[])
{
    struct virtual_topology *grid = topology_create(MPI_CART, 2 * ndims, 2 * ndims);
    grid->ndims = ndims;
    grid->dims = ints_duplicate(dims, ndims);
    grid->periods = ints_duplicate(periods, ndims);
    for (int i = 0; i < ndims; i++)
        grid->periods[i] = periods[i] != 0;
    grid->coordinates = memory_zeroed(ndims, sizeof *grid->coordinates);
    find_coordinates(grid, comm->rank, grid->coordinates);
    struct neighbors *neighbors = &grid->neighbors;
    for (int i = 0; i < 2 * ndims; i++)
        neighbors->sources[i] = neighbors->destinations[i] =
            shift(grid, comm->rank, i / 2, i % 2 ? 1 : -1);
    comm_set_topology(comm, grid);
}

int mpi_cart_create(struct comm *comm_old, int ndims, const int dims[], const int periods[],
                    int reorder UNUSED, struct comm **comm_cart)
{
    int size;
    int code = check_grid(comm_old, "comm_old", ndims, dims, periods, &size);
    if (code)
        return code;
    *comm_cart = topology_comm_create(comm_old, size);
    if (*comm_cart)
        lay_out(*comm_cart, ndims, dims, periods);
    return MPI_SUCCESS;
}

int mpi_cart_map(struct comm *comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    int size;
    int code = check_grid(comm, "comm", ndims, dims, periods, &size);
    if (!code)
        *newrank = comm->rank < size ? comm->rank : MPI_UNDEFINED;
    return code;
}

/* The processes that differ from us only in the dimensions that remain. */
static struct group *slice(const struct comm *comm, const int remain_dims[], int size)
{
    const struct virtual_topology *grid = comm_topology(comm);
    int *members = memory_zeroed(size, sizeof *members);
    for (int member = 0; member < size; member++) {
        int rank = comm->rank;
        int rest = member;
        for (int i = grid->ndims - 1, stride = 1; i >= 0; stride *= grid->dims[i--]) {
            if (!remain_dims[i])
                continue;
            int length = grid->dims[i];
            rank += (rest % length - comm->rank / stride % length) * stride;
            rest /= length;
        }
        members[member] = group_peer(comm->group, rank);
    }
    struct group *group = group_create_from(comm->group, members, size);
    free(members);
    return group;
}

int mpi_cart_sub(struct comm *comm, const int remain_dims[], struct comm **newcomm)
{
    const struct virtual_topology *grid = comm_topology(comm);
    int code;
    if ((code = topology_check(comm, MPI_CART)) ||
        (code = check_array(remain_dims, "remain_dims", grid->ndims, "ndims")))
        return code;
    int *dims = memory_zeroed(grid->ndims, sizeof *dims);
    int *periods = memory_zeroed(grid->ndims, sizeof *periods);
    int ndims = 0;
    int size = 1;
    for (int i = 0; i < grid->ndims; i++) {
        if (!remain_dims[i])
            continue;
        size *= grid->dims[i];
        dims[ndims] = grid->dims[i];
        periods[ndims++] = grid->periods[i];
    }
    struct group *group = slice(comm, remain_dims, size);
    uint64_t context = hash_add(comm_next_context(comm), group_hash_member(group, 0));
    *newcomm = comm_create(comm, group, NULL, context);
    lay_out(*newcomm, ndims, dims, periods);
    object_release(group);
    free(dims);
    free(periods);
    return MPI_SUCCESS;
}

int mpi_cartdim_get(struct comm *comm, int *ndims)
{
    int code = topology_check(comm, MPI_CART);
    if (!code)
        *ndims = comm_topology(comm)->ndims;
    return code;
}

int mpi_cart_coords(struct comm *comm, int rank, int maxdims, int coords[])
{
    const struct virtual_topology *grid = comm_topology(comm);
    int code;
    if ((code = topology_check(comm, MPI_CART)) ||
        (code = check_array(coords, "coords", grid->ndims, "ndims")))
        return code;
    if (rank < 0 || rank >= comm->size)
        return refuse_rank(MPI_ERR_RANK, rank, "rank", comm);
    if (maxdims < grid->ndims)
        return fail(MPI_ERR_ARG, "maxdims is %d, but comm has %d dimensions", maxdims, grid->ndims);
    find_coordinates(grid, rank, coords);
    return MPI_SUCCESS;
}

int mpi_cart_get(struct comm *comm, int maxdims, int dims[], int periods[], int coords[])
{
    const struct virtual_topology *grid = comm_topology(comm);
    int code = mpi_cart_coords(comm, comm->rank, maxdims, coords);
    if (!code)
        code = ints_report(grid->dims, grid->ndims, dims, "dims", maxdims, "maxdims");
    if (!code)
        code = ints_report(grid->periods, grid->ndims, periods, "periods", maxdims, "maxdims");
    return code;
}

int mpi_cart_rank(struct comm *comm, const int coords[], int *rank)
{
    const struct virtual_topology *grid = comm_topology(comm);
    int code;
    if ((code = topology_check(comm, MPI_CART)) ||
        (code = check_array(coords, "coords", grid->ndims, "ndims")))
        return code;
    int found = 0;
    for (int i = 0; i < grid->ndims; i++) {
        int coordinate = wrap(grid, i, coords[i]);
        if (coordinate < 0)
            return fail(MPI_ERR_ARG, "coords[%d] is %d, but that dimension goes from 0 to %d", i,
                        coords[i], grid->dims[i] - 1);
        found = found * grid->dims[i] + coordinate;
    }
    *rank = found;
    return MPI_SUCCESS;
}

int mpi_cart_shift(struct comm *comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    const struct virtual_topology *grid = comm_topology(comm);
    int code = topology_check(comm, MPI_CART);
    if (code)
        return code;
    if (direction < 0 || direction >= grid->ndims)
        return fail(MPI_ERR_ARG, "direction is %d, but comm has %d dimensions", direction,
                    grid->ndims);
    *rank_source = shift(grid, comm->rank, direction, -(int64_t)disp);
    *rank_dest = shift(grid, comm->rank, direction, disp);
    return MPI_SUCCESS;
}
