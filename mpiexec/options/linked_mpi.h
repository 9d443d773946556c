/* linked_mpi: finds out which MPI library a program uses, from files on this machine. */
#pragma once

#include "mpiexec/options/job_config.h"

enum mpi_library {
    LIBRARY_UNKNOWN,
    LIBRARY_OPEN_MPI,
    LIBRARY_MPICH_OR_INTEL,
    LIBRARY_OTHER, /* ours, or one that only Hydra starts */
};

struct linked_mpi {
    enum mpi_library library;
    char *program;                 /* the file that showed it, or NULL; the caller frees it */
    bool reads_open_mpi_variables; /* a script on the way to the program does */
};

/* A program that has none may be a wrapper, so its arguments are tried as programs too. For a
 * script that imports mpi4py, the library is that of its Python's mpi4py. */
struct linked_mpi linked_mpi(const struct command_segment *segment);
