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

/* NULL for any other library, which is loaded as usual. */
const struct known_library *sonames_find(const char *soname);

/* The same for a NAME that the loader looks for. A bare name is known even if no such file is
 * installed. A path is known by what the file is, since libmpi.so can be any MPI. */
const struct known_library *sonames_identify(const char *name);
