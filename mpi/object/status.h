/* status: how an operation ended, and the MPI_Status that tells the user. */
#pragma once

#include "mpi/util/threads.h"

#include <mpi.h>
#include <stddef.h>

struct outcome {
    int source;
    int tag;
    int error; /* a class */
    bool cancelled;
    size_t size;
    /* With MPI_ERR_TRUNCATE the size of the message, and with MPI_ERR_PROC_ABORTED the peer. */
    size_t detail;
};

#define OUTCOME_EMPTY ((struct outcome){.source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG})

/* Only the ABI knows the layout of a status, and mpi/api/abi/status.c defines these. The size is in
 * bytes. status_fill leaves MPI_ERROR alone, as the standard asks. */
void status_fill(MPI_Status *status, const struct outcome *outcome);
void status_set_size(MPI_Status *status, MPI_Count size, bool cancelled);
MPI_Count status_size(const MPI_Status *status);
bool status_cancelled(const MPI_Status *status);

/* Enough for a status of any ABI. */
struct status_room {
    MPI_Count words[4];
};

/* STATUS may be MPI_STATUS_IGNORE. */
static inline void status_store(MPI_Status *status, const struct outcome *outcome)
{
    if (status != MPI_STATUS_IGNORE)
        status_fill(status, outcome);
}

/* STATUSES may be MPI_STATUSES_IGNORE, which gives MPI_STATUS_IGNORE. */
static inline MPI_Status *status_at(MPI_Status *statuses, int index)
{
    if (statuses == MPI_STATUSES_IGNORE)
        return MPI_STATUS_IGNORE;
    return (MPI_Status *)((int *)statuses + (size_t)index * (size_t)MPI_F_STATUS_SIZE);
}
