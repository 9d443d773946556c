/* foreign_libraries: the libraries of other MPIs that rule out --embedded-mpi. The proxy looks for
 * them in the program's file, and the library among what is loaded, which also covers scripts and
 * plug-ins. */
#pragma once

#define STANDARD_ABI_LIBRARY "libmpi_abi.so.1"

#define NEEDS_MPICH_ITSELF "MPICH's Fortran library, which works only with MPICH's own internals"

static const struct foreign_library {
    const char *name;
    const char *reason;
} foreign_libraries[] = {
    {"libmpifort.so.12", NEEDS_MPICH_ITSELF},
    {"libmpichfort.so.12", NEEDS_MPICH_ITSELF},
    {"libmpi.so.40", "Open MPI's library, whose binary interface Volley's does not have"},
};
