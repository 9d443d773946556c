/* The calls of MPI-1 that the standard has dropped, and that programs built with MPICH still use,
 * with either ABI. */
#include "mpi/api/calls.h"
#include "mpi/datatype/datatype.h"

int mpi_type_hvector(MPI_Count count, int blocklength, MPI_Aint stride, struct datatype *oldtype,
                     struct datatype **newtype)
{
    return mpi_type_create_hvector(count, blocklength, stride, oldtype, newtype, false);
}

int mpi_type_hindexed(MPI_Count count, int array_of_blocklengths[],
                      MPI_Aint array_of_displacements[], struct datatype *oldtype,
                      struct datatype **newtype)
{
    return mpi_type_create_hindexed(count, (struct numbers){array_of_blocklengths, false},
                                    array_of_displacements, oldtype, newtype, false);
}

int mpi_type_struct(MPI_Count count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
                    struct abi_handles *array_of_types, struct datatype **newtype)
{
    return mpi_type_create_struct(count, (struct numbers){array_of_blocklengths, false},
                                  array_of_displacements, array_of_types, newtype, false);
}

int mpi_type_extent(struct datatype *datatype, MPI_Aint *extent)
{
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

int mpi_type_lb(struct datatype *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->lb;
    return MPI_SUCCESS;
}

int mpi_type_ub(struct datatype *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->lb + datatype->extent;
    return MPI_SUCCESS;
}
