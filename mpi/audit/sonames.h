/* sonames: the libraries of other MPIs, and what becomes of each under --embedded-mpi. */
#pragma once

#include <stdbool.h>

enum binary_interface {
    INTERFACE_STANDARD,
    INTERFACE_MPICH,
    INTERFACE_OPEN_MPI,
    INTERFACE_UNSUPPORTED,
};

struct known_library {
    const char *soname;
    enum binary_interface interface;
    const char *description;
    const char *replacement; /* relative to lib/volley/; NULL if the interface is unsupported */
    bool is_fortran;
};

/* Whether a file of this name may be a library that we replace. */
bool sonames_may_be_known(const char *file);

/* NULL for any other library, which is loaded as usual. */
const struct known_library *sonames_find(const char *soname);
