#include "mpi/api/fortran/predefined.h"

#include "base/error.h"
#include "mpi/api/fortran/fortran_abi.h"

#include <stddef.h>

static void null_copy(const MPI_Fint *object UNUSED, const MPI_Fint *keyval UNUSED,
                      const void *state UNUSED, const void *in UNUSED, void *out UNUSED,
                      MPI_Fint *flag, MPI_Fint *ierror)
{
    *flag = false;
    *ierror = MPI_SUCCESS;
}

static void dup_address(const MPI_Fint *object UNUSED, const MPI_Fint *keyval UNUSED,
                        const MPI_Aint *state UNUSED, const MPI_Aint *in, MPI_Aint *out,
                        MPI_Fint *flag, MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}

static void dup_integer(const MPI_Fint *object UNUSED, const MPI_Fint *keyval UNUSED,
                        const MPI_Fint *state UNUSED, const MPI_Fint *in, MPI_Fint *out,
                        MPI_Fint *flag, MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}

static void null_delete(const MPI_Fint *object UNUSED, const MPI_Fint *keyval UNUSED,
                        const void *value UNUSED, const void *state UNUSED, MPI_Fint *ierror)
{
    *ierror = MPI_SUCCESS;
}

/* That the compiler cannot see into it is all that MPI_F_SYNC_REG is for. */
static void nothing(void)
{
}

FORTRAN_ALIAS(null_copy, null_copy, "mpi_null_copy_fn_");
FORTRAN_ALIAS(null_copy, comm_null_copy, "mpi_comm_null_copy_fn_");
FORTRAN_ALIAS(null_copy, type_null_copy, "mpi_type_null_copy_fn_");
FORTRAN_ALIAS(null_copy, win_null_copy, "mpi_win_null_copy_fn_");
FORTRAN_ALIAS(dup_integer, dup, "mpi_dup_fn_");
FORTRAN_ALIAS(dup_address, comm_dup, "mpi_comm_dup_fn_");
FORTRAN_ALIAS(dup_address, type_dup, "mpi_type_dup_fn_");
FORTRAN_ALIAS(dup_address, win_dup, "mpi_win_dup_fn_");
FORTRAN_ALIAS(null_delete, null_delete, "mpi_null_delete_fn_");
FORTRAN_ALIAS(null_delete, comm_null_delete, "mpi_comm_null_delete_fn_");
FORTRAN_ALIAS(null_delete, type_null_delete, "mpi_type_null_delete_fn_");
FORTRAN_ALIAS(null_delete, win_null_delete, "mpi_win_null_delete_fn_");
FORTRAN_ALIAS(nothing, conversion, "mpi_conversion_fn_null_");
FORTRAN_ALIAS(nothing, large_conversion, "mpi_conversion_fn_null_c_");
FORTRAN_NAMES(nothing, "mpi_f_sync_reg", "MPI_F_SYNC_REG", "MPI_F_sync_reg");

/* The exported names are compared, since a program's own stub may stand for them. */
fortran_procedure *conversion_from_fortran(fortran_procedure *procedure)
{
    if (procedure == nothing_as_conversion || procedure == nothing_as_large_conversion)
        return NULL;
    return procedure;
}
