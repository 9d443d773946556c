/* The Fortran forms of a status. */
#include "mpi/api/abi/conversions.h"
#include "mpi/api/calls.h"

/* Only their addresses matter, and only until a Fortran layer gives those of its own. */
static MPI_Status ignored[4];

EXPORTED int *MPI_F_STATUS_IGNORE = (int *)&ignored[0];
EXPORTED int *MPI_F_STATUSES_IGNORE = (int *)&ignored[1];
EXPORTED MPI_Status *MPI_F08_STATUS_IGNORE = &ignored[2];
EXPORTED MPI_Status *MPI_F08_STATUSES_IGNORE = &ignored[3];

static int check_convertible(const void *status, const char *name)
{
    if (status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE ||
        status == MPI_F08_STATUS_IGNORE || status == MPI_F08_STATUSES_IGNORE)
        return fail(MPI_ERR_ARG, "%s is the status that is ignored", name);
    return check_pointer(status, name);
}

/* All three forms have the same layout. */
static int convert(const void *from, const char *from_name, void *to, const char *to_name)
{
    int code;
    if ((code = check_convertible(from, from_name)) || (code = check_convertible(to, to_name)))
        return code;
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int mpi_status_c2f(const MPI_Status *c_status, int *f_status)
{
    return convert(c_status, "c_status", f_status, "f_status");
}

int mpi_status_c2f08(const MPI_Status *c_status, MPI_Status *f08_status)
{
    return convert(c_status, "c_status", f08_status, "f08_status");
}

int mpi_status_f082c(const MPI_Status *f08_status, MPI_Status *c_status)
{
    return convert(f08_status, "f08_status", c_status, "c_status");
}

int mpi_status_f082f(const MPI_Status *f08_status, int *f_status)
{
    return convert(f08_status, "f08_status", f_status, "f_status");
}

int mpi_status_f2c(const int *f_status, MPI_Status *c_status)
{
    return convert(f_status, "f_status", c_status, "c_status");
}

int mpi_status_f2f08(const int *f_status, MPI_Status *f08_status)
{
    return convert(f_status, "f_status", f08_status, "f08_status");
}
