/* predefined: the procedures that have no function in C: MPI_COMM_DUP_FN and the other predefined
 * callbacks, and MPI_F_SYNC_REG. */
#pragma once

#include "mpi/api/abi/fortran_support.h"

/* NULL for MPI_CONVERSION_FN_NULL. */
fortran_procedure *conversion_from_fortran(fortran_procedure *procedure);
