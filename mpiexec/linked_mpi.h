/* linked_mpi: finds out which MPI library a program uses, from its file on this machine. */
#pragma once

#include "mpiexec/request.h"

enum linked_mpi {
    LINKED_UNKNOWN,
    LINKED_OPEN_MPI,
    LINKED_MPICH_OR_INTEL,
    LINKED_OTHER, /* ours, or one that only Hydra starts */
};

/* If the program has none, it may be a wrapper, so its arguments are tried as programs too. */
enum linked_mpi linked_mpi(const struct segment *segment);

/* 5; 4 for that version and those before it; or 0 if SEGMENT has no Open MPI that we can find. */
unsigned linked_open_mpi_version(const struct segment *segment);
