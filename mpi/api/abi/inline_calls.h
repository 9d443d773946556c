/* inline_calls: the functions with the flag `inline`, which only read a field. Programs call them
 * in inner loops, and a second call would double their cost. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/object/comm.h"

static inline int mpi_comm_rank(struct comm *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

static inline int mpi_comm_size(struct comm *comm, int *size)
{
    *size = comm->size;
    return MPI_SUCCESS;
}

static inline int mpi_group_rank(struct group *group, int *rank)
{
    *rank = group->rank;
    return MPI_SUCCESS;
}

static inline int mpi_group_size(struct group *group, int *size)
{
    *size = group->size;
    return MPI_SUCCESS;
}

static inline int mpi_type_size(struct datatype *datatype, MPI_Count *size)
{
    *size = datatype->size;
    return MPI_SUCCESS;
}

static inline int mpi_type_get_extent(struct datatype *datatype, MPI_Count *lb, MPI_Count *extent)
{
    *lb = datatype->lb;
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

static inline int mpi_get_address(const void *location, MPI_Aint *address)
{
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}
