/* arguments: the types in which entry points pass what varies between twins and forms. */
#pragma once

#include "mpi/util/compiler.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(MPI_Aint) == sizeof(MPI_Count), "the runtime needs a 64-bit machine");

/* A callback of the user's, and an array of handles. Only the ABI can use them: see object/abi.h.
 */
typedef void user_function(void);
struct abi_handles;

/* The caller's array of int, or of 64-bit numbers. */
struct numbers {
    const void *items;
    bool wide;
};

static inline MPI_Count numbers_at(struct numbers numbers, MPI_Count index)
{
    if (numbers.wide)
        return ((const MPI_Count *)numbers.items)[index];
    return ((const int *)numbers.items)[index];
}

/* The caller's array of requests. In every ABI, a request's handle is the core's number. */
struct request_array {
    void *handles;
    uintptr_t null : 63; /* the ABI's MPI_REQUEST_NULL; all of this fits in two registers */
    uintptr_t wide : 1;
};

/* How a collective was called, and where its request goes. */
struct form {
    enum {
        FORM_BLOCKING,
        FORM_NONBLOCKING,
        FORM_PERSISTENT,
    } kind;
    struct request **request;
};

#define BLOCKING ((struct form){FORM_BLOCKING, NULL})
