/* sentinels: MPI_IN_PLACE and its kin, which Fortran has as variables in common blocks. Only their
 * addresses matter. Each function gives C's constant for its sentinel, and any other address back.
 */
#pragma once

#include "mpi/util/compiler.h"

#include <mpi.h>

#pragma GCC visibility push(default)
extern MPI_Fint mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_buffer_automatic_;
extern MPI_Fint mpi_fortran_errcodes_ignore_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
extern MPI_Status mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
#pragma GCC visibility pop

HOT void *buffer_from_fortran(void *buffer)
{
    if (UNLIKELY(buffer == &mpi_fortran_bottom_))
        return MPI_BOTTOM;
    return buffer == &mpi_fortran_in_place_ ? MPI_IN_PLACE : buffer;
}

static inline void *memory_from_fortran(void *memory)
{
#ifdef MPI_BUFFER_AUTOMATIC
    if (memory == &mpi_fortran_buffer_automatic_)
        return MPI_BUFFER_AUTOMATIC;
#endif
    return buffer_from_fortran(memory);
}

/* Programs mix the two up, and in C they are the same. */
HOT MPI_Status *status_from_fortran(MPI_Status *status)
{
    if (status == &mpi_fortran_status_ignore_ || status == &mpi_fortran_statuses_ignore_)
        return MPI_STATUS_IGNORE;
    return status;
}

static inline int *errcodes_from_fortran(MPI_Fint *errcodes)
{
    return errcodes == &mpi_fortran_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : errcodes;
}

static inline int *weights_from_fortran(MPI_Fint *weights)
{
    if (weights == &mpi_fortran_unweighted_)
        return MPI_UNWEIGHTED;
    return weights == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}
