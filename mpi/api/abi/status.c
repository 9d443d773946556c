/* The fields of the ABI's status. They hold the ABI's own ranks, tags and error codes. */
#include "mpi/object/status.h"

#include "mpi/api/abi/conversions.h"
#include "mpi/api/calls.h"

_Static_assert(sizeof(MPI_Status) <= sizeof(struct status_room), "the core can hold a status");

/* Every ABI has room for two words, which we fill as MPICH does: 63 bits of size, and a flag. */
HOT void set_size(MPI_Status *status, MPI_Count size, bool cancelled)
{
    status->fields.MPI_internal[0] = (int)(uint32_t)size;
    status->fields.MPI_internal[1] = (int)((uint32_t)(size >> 32) << 1 | cancelled);
}

void status_set_size(MPI_Status *status, MPI_Count size, bool cancelled)
{
    set_size(status, size, cancelled);
}

MPI_Count status_size(const MPI_Status *status)
{
    MPI_Count high = (uint32_t)status->fields.MPI_internal[1] >> 1;
    return high << 32 | (uint32_t)status->fields.MPI_internal[0];
}

bool status_cancelled(const MPI_Status *status)
{
    return status->fields.MPI_internal[1] & 1;
}

void status_fill(MPI_Status *status, const struct outcome *outcome)
{
    status->fields.MPI_SOURCE = rank_to_abi(outcome->source);
    status->fields.MPI_TAG = tag_to_abi(outcome->tag);
    set_size(status, (MPI_Count)outcome->size, outcome->cancelled);
}

int mpi_status_get_source(const MPI_Status *status, int *source)
{
    *source = status->fields.MPI_SOURCE;
    return MPI_SUCCESS;
}

int mpi_status_set_source(MPI_Status *status, int source)
{
    status->fields.MPI_SOURCE = source;
    return MPI_SUCCESS;
}

int mpi_status_get_tag(const MPI_Status *status, int *tag)
{
    *tag = status->fields.MPI_TAG;
    return MPI_SUCCESS;
}

int mpi_status_set_tag(MPI_Status *status, int tag)
{
    status->fields.MPI_TAG = tag;
    return MPI_SUCCESS;
}

int mpi_status_get_error(const MPI_Status *status, int *error)
{
    *error = status->fields.MPI_ERROR;
    return MPI_SUCCESS;
}

int mpi_status_set_error(MPI_Status *status, int error)
{
    status->fields.MPI_ERROR = error;
    return MPI_SUCCESS;
}

int mpi_test_cancelled(const MPI_Status *status, int *flag)
{
    *flag = status_cancelled(status);
    return MPI_SUCCESS;
}

int mpi_status_set_cancelled(MPI_Status *status, int flag)
{
    status_set_size(status, status_size(status), flag);
    return MPI_SUCCESS;
}
