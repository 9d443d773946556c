/* conversions: what the entry points, and the files of this folder, know of their ABI. They are
 * compiled once for each ABI, and find its generated abi_values.h on the include path.
 *
 * That has ABI_NAME for each predefined handle MPI_NAME, abi_null and core_null for the null handle
 * of a kind, and FAMILY_from_abi and FAMILY_to_abi for each family in constants.table. It includes
 * the ABI's own header, which gives:
 *
 *   abi_comm, ...       the type of each kind of handle
 *   abi_status_fields   a status: the three public fields, and two ints or more in MPI_internal
 *   ABI_DUP_FN          MPI_COMM_DUP_FN and its kin
 *   abi_find            the object; NULL for the null handle, and for one that is not valid
 *   abi_from_number     the handle for the core's number of an object
 *   abi_to_int, abi_from_int    for MPI_Comm_toint, MPI_Comm_c2f and their kin */
#pragma once

#include "abi_values.h"
#include "base/memory.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/abi.h"
#include "mpi/object/checks.h"

#include <stdlib.h>

struct abi_status {
    abi_status_fields fields;
};

/* Those functions take and return a handle of any kind as a uintptr_t. */
#define ABI_BITS(handle) ((uintptr_t)(handle))
#define ABI_HANDLE(type, bits) ((type)(bits)) /* NOLINT(*-no-int-to-ptr) */
#define ABI_HANDLE_OF(type, kind, pointer)                                                         \
    ABI_HANDLE(type, abi_from_number(kind, ((const struct object *)(pointer))->handle))

/* The core's number for HANDLE, which may be the null handle. 0 if it is not valid. */
static inline uint32_t abi_to_number(enum object_kind kind, uintptr_t handle)
{
    const struct object *object = abi_find(kind, handle);
    if (object)
        return object->handle;
    return handle == abi_null(kind) ? (uint32_t)core_null(kind) : 0;
}

/* The handle of an error's culprit, which is the null handle if NUMBER is 0. */
static inline uintptr_t abi_culprit(enum object_kind kind, uint32_t number)
{
    return number ? abi_from_number(kind, number) : abi_null(kind);
}

static inline struct request_array request_array_of(const abi_request *handles)
{
    bool wide = sizeof(abi_request) == sizeof(uintptr_t);
    return (struct request_array){(void *)handles, ABI_BITS(ABI_REQUEST_NULL), wide};
}
