#include "mpi/api/fortran/sentinels.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint),
               "the wrappers pass Fortran's status to C as it is");

/* The linker resolves a common block to a library's initialized data. If these were in .bss, each
 * plug-in would get a block of its own, which we would not recognize. */
#define SENTINEL __attribute__((section(".data"), aligned(32)))

SENTINEL MPI_Fint mpi_fortran_bottom_;
SENTINEL MPI_Fint mpi_fortran_in_place_;
SENTINEL MPI_Fint mpi_fortran_buffer_automatic_;
SENTINEL MPI_Fint mpi_fortran_errcodes_ignore_;
SENTINEL MPI_Fint mpi_fortran_unweighted_;
SENTINEL MPI_Fint mpi_fortran_weights_empty_;
SENTINEL MPI_Status mpi_fortran_status_ignore_;
SENTINEL MPI_Status mpi_fortran_statuses_ignore_;
SENTINEL char mpi_fortran_argv_null_;
SENTINEL char mpi_fortran_argvs_null_;

__attribute__((constructor)) static void show_to_c(void)
{
    MPI_F_STATUS_IGNORE = (MPI_Fint *)&mpi_fortran_status_ignore_;
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)&mpi_fortran_statuses_ignore_;
    MPI_F08_STATUS_IGNORE = &mpi_fortran_status_ignore_;
    MPI_F08_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_;
}
