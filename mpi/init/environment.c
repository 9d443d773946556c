/* What a program can ask about the library and the machine. */
#include "config.h"

#include "mpi/api/calls.h"
#include "mpi/counters/counters.h"
#include "mpi/object/abi.h"
#include "mpi/util/simulated_clock.h"
#include "mpi/wireup/engine_link.h"

#include <stdio.h>
#include <sys/utsname.h>

double mpi_wtime(void)
{
    int64_t now = UNLIKELY(timing_is_simulated) ? simulated_clock_read() : clock_nanoseconds();
    return (double)now * (1.0 / SECOND); /* a division would add a tenth to the call */
}

double mpi_wtick(void)
{
    return (double)timing_resolution() / (double)SECOND;
}

int mpi_pcontrol(int level)
{
    counters_control(level);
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
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Volley %s, with %s ABI",
                          PACKAGE_VERSION, abi_description.name);
    return MPI_SUCCESS;
}

int mpi_get_processor_name(char *name, int *resultlen)
{
    struct utsname machine;
    uname(&machine);
    const struct sim_welcome *simulated = engine_link_welcome();
    const char *host = simulated ? simulated->host : machine.nodename;
    *resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%.*s", MPI_MAX_PROCESSOR_NAME - 1, host);
    return MPI_SUCCESS;
}
