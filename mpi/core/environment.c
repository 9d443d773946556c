/* What a program can ask about the library and the machine, and memory from the library. */
#include "config.h"

#include "base/clock.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/core/alignment.h"
#include "mpi/core/errors.h"
#include "mpi/core/info.h"
#include "mpi/datatype/datatype.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum {
    CACHE_LINE_SIZE = 64
};

double mpi_wtime(void)
{
    return (double)clock_nanoseconds() / (double)SECOND;
}

double mpi_wtick(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / (double)SECOND;
}

/* Only a profiling library has a use for it. */
int mpi_pcontrol(int level UNUSED)
{
    return MPI_SUCCESS;
}

int mpi_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int mpi_get_library_version(char *version, int *resultlen)
{
#ifdef VOLLEY_MPICH_ABI
    const char *abi = "MPICH's";
#else
    const char *abi = "the standard";
#endif
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Volley %s, with %s ABI",
                          PACKAGE_VERSION, abi);
    return MPI_SUCCESS;
}

int mpi_get_processor_name(char *name, int *resultlen)
{
    struct utsname machine;
    uname(&machine);
    *resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", machine.nodename);
    return MPI_SUCCESS;
}

int alignment_from_info(struct info *info, size_t *alignment)
{
    char *text = info_get(info, "mpi_minimum_memory_alignment");
    uint32_t wanted = 0;
    int code = MPI_SUCCESS;
    if (text && (!text_to_number(text, UINT32_MAX, &wanted) || (wanted & (wanted - 1))))
        code = fail(MPI_ERR_INFO_VALUE,
                    "mpi_minimum_memory_alignment in info is %s, which is not a power of 2", text);
    free(text);
    *alignment = wanted > CACHE_LINE_SIZE ? wanted : CACHE_LINE_SIZE;
    return code;
}

int mpi_alloc_mem(MPI_Aint size, struct info *info, void *baseptr)
{
    if (size < 0)
        return fail(MPI_ERR_SIZE, "size is %ld", (long)size);
    size_t alignment;
    int code = alignment_from_info(info, &alignment);
    if (code)
        return code;
    if (size > PAYLOAD_MAX || posix_memalign(baseptr, alignment, size) != 0)
        return fail(MPI_ERR_NO_MEM, "size is %ld, which is more than can be allocated", (long)size);
    return MPI_SUCCESS;
}

int mpi_free_mem(void *base)
{
    free(base);
    return MPI_SUCCESS;
}
