/* arrays: room for the C form of an array of handles, and the lengths that no argument gives. */
#pragma once

#include "base/memory.h"
#include "mpi/util/compiler.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    ELEMENTS_ON_STACK = 512
};

/* STACK has room for ELEMENTS_ON_STACK. A longer array comes from the heap. */
HOT void *array_take(void *stack, MPI_Count count, size_t size)
{
    *(char *)stack = 0; /* or GCC warns that an empty array is not initialized */
    return LIKELY(count <= ELEMENTS_ON_STACK) ? stack : memory_zeroed((size_t)count, size);
}

HOT void array_release(void *array, void *stack)
{
    if (UNLIKELY(array != stack))
        free(array);
}

/* The variable may be a constant, or be read by other threads. */
HOT void store_if_changed(MPI_Fint *variable, MPI_Fint value)
{
    if (*variable != value)
        *variable = value;
}

/* These give 0 or false if the question does not apply to COMM. The call itself then says why. */
int comm_peers(MPI_Comm comm);
int comm_indegree(MPI_Comm comm);
int comm_outdegree(MPI_Comm comm);
bool comm_has_rank(MPI_Comm comm, int rank);
