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

/* Both ABIs have room for two words, which we fill as MPICH does: 63 bits of size, and a flag. */
static inline void status_set_size(MPI_Status *status, MPI_Count size, bool cancelled)
{
    status->MPI_internal[0] = (int)(uint32_t)size;
    status->MPI_internal[1] = (int)((uint32_t)(size >> 32) << 1 | cancelled);
}

/* In bytes. */
static inline MPI_Count status_size(const MPI_Status *status)
{
    MPI_Count high = (uint32_t)status->MPI_internal[1] >> 1;
    return high << 32 | (uint32_t)status->MPI_internal[0];
}

static inline bool status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[1] & 1;
}

/* Leaves MPI_ERROR alone, as the standard asks. STATUS may be MPI_STATUS_IGNORE. */
static inline void status_store(MPI_Status *status, const struct outcome *outcome)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = outcome->source;
    status->MPI_TAG = outcome->tag;
    status_set_size(status, (MPI_Count)outcome->size, outcome->cancelled);
}
