/* checks: the checks of arguments that the entry points and their implementations share. Each
 * returns an error class, and NAME is the parameter's. */
#pragma once

#include "mpi/object/abi.h"
#include "mpi/object/comm.h"
#include "mpi/object/errors.h"

#include <limits.h>

int refuse_handle(enum object_kind kind, const char *name, bool is_null) __attribute__((cold));
int refuse_rank(int class, int rank, const char *name, const struct comm *comm)
    __attribute__((cold));

/* Whether MPI_Init or MPI_Session_init has ever succeeded. */
extern HIDDEN bool library_has_started;

static inline int check_started(void)
{
    return library_has_started ? MPI_SUCCESS : fail(MPI_ERR_OTHER, "MPI has not been initialised");
}

static inline int check_pointer(const void *pointer, const char *name)
{
    return pointer ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is NULL", name);
}

/* An array of LENGTH elements, which are not those of a message. */
static inline int check_array(const void *array, const char *name, int length,
                              const char *length_name)
{
    if (length < 0)
        return fail(MPI_ERR_ARG, "%s is %d", length_name, length);
    return length > 0 ? check_pointer(array, name) : MPI_SUCCESS;
}

static inline int check_status(const MPI_Status *status, const char *name)
{
    return status == MPI_STATUS_IGNORE ? MPI_SUCCESS : check_pointer(status, name);
}

static inline int check_real_status(const MPI_Status *status, const char *name)
{
    if (status == MPI_STATUS_IGNORE)
        return fail(MPI_ERR_ARG, "%s is MPI_STATUS_IGNORE", name);
    return check_pointer(status, name);
}

static inline int check_count(MPI_Count count, const char *name)
{
    return count >= 0 ? MPI_SUCCESS : fail(MPI_ERR_COUNT, "%s is %ld", name, (long)count);
}

static inline int check_tag(int tag, const char *name)
{
    return tag >= 0 ? MPI_SUCCESS : fail(MPI_ERR_TAG, "%s is %d", name, tag);
}

static inline int check_recv_tag(int tag, const char *name)
{
    if (tag >= 0 || tag == MPI_ANY_TAG)
        return MPI_SUCCESS;
    return fail(MPI_ERR_TAG, "%s is %d", name, abi_tag_out(tag));
}

static inline int check_dest(int rank, const char *name, const struct comm *comm)
{
    if ((unsigned)rank < (unsigned)comm->peers->size || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return refuse_rank(MPI_ERR_RANK, rank, name, comm);
}

static inline int check_source(int rank, const char *name, const struct comm *comm)
{
    return rank == MPI_ANY_SOURCE ? MPI_SUCCESS : check_dest(rank, name, comm);
}

static inline int check_root(int rank, const char *name, const struct comm *comm)
{
    if ((unsigned)rank < (unsigned)comm->peers->size)
        return MPI_SUCCESS;
    if (comm_is_inter(comm) && (rank == MPI_ROOT || rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    return refuse_rank(MPI_ERR_ROOT, rank, name, comm);
}

/* What a function with an int result reports. */
static inline int narrow_count(MPI_Count count)
{
    return count > INT_MAX ? MPI_UNDEFINED : (int)count;
}
