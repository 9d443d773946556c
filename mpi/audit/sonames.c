#include "mpi/audit/sonames.h"

#include "base/memory.h"
#include "mpi/audit/dynamic_section.h"
#include "mpi/audit/freestanding.h"

#include <linux/limits.h>

#define MPICH INTERFACE_MPICH, "MPICH's ABI"
#define OPEN_MPI INTERFACE_OPEN_MPI, "Open MPI's ABI"

/* The other libraries for Fortran and C++ are not here, since they run on top of these. */
static const struct known_library libraries[] = {
    {"libmpi_abi.so.1", INTERFACE_STANDARD, "the standard ABI", "../libmpi_abi.so.1", false},
    {"libmpi.so.12", MPICH, "libmpi.so.12", false},
    {"libmpich.so.12", MPICH, "libmpi.so.12", false}, /* Debian's */
    {"libmpi.so.0", MPICH, "libmpi.so.12", false},    /* MVAPICH's */
    {"libmpi.so.40", OPEN_MPI, "libmpi.so.40", false},
    {"libmpi_mpifh.so.40", OPEN_MPI, "libmpi_mpifh.so.40", true},
    {"liboshmem.so.40", INTERFACE_UNSUPPORTED, "OpenSHMEM", NULL, false},
    {"libmpi.so.20", INTERFACE_UNSUPPORTED, "Open MPI 2's ABI", NULL, false},
    {"libmpi_abi.so.0", INTERFACE_UNSUPPORTED, "a draft of the standard ABI", NULL, false},
};

const struct known_library *sonames_find(const char *soname)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (string_equal(soname, libraries[i].soname))
            return &libraries[i];
    }
    return NULL;
}

const struct known_library *sonames_identify(const char *name)
{
    const char *file = string_basename(name);
    if (!string_after(file, "libmpi"))
        return NULL;
    if (file == name)
        return sonames_find(name);
    char soname[NAME_MAX];
    return dynamic_section_read_soname(name, soname, sizeof soname) ? sonames_find(soname) : NULL;
}
