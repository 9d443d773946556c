/* standard: the ABI of MPI-5.0. Its handles are pointers that hold the core's own numbers.
 *
 * Every ABI has a header with these names in it; conversions.h says what they mean. */
#pragma once

#include "base/error.h"
#include "mpi/object/object.h"

typedef struct MPI_ABI_Comm *abi_comm;
typedef struct MPI_ABI_Datatype *abi_datatype;
typedef struct MPI_ABI_Errhandler *abi_errhandler;
typedef struct MPI_ABI_File *abi_file;
typedef struct MPI_ABI_Group *abi_group;
typedef struct MPI_ABI_Info *abi_info;
typedef struct MPI_ABI_Message *abi_message;
typedef struct MPI_ABI_Op *abi_op;
typedef struct MPI_ABI_Request *abi_request;
typedef struct MPI_ABI_Session *abi_session;
typedef struct MPI_ABI_Win *abi_win;
typedef int abi_stream;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} abi_status_fields;

#define ABI_DUP_FN 1

HOT uintptr_t abi_from_number(enum object_kind kind UNUSED, uint32_t number)
{
    return number;
}

HOT void *abi_find(enum object_kind kind, uintptr_t handle)
{
    return object_find(kind, (uint32_t)handle);
}

HOT int abi_to_int(uintptr_t handle)
{
    return (int)handle;
}

HOT uintptr_t abi_from_int(enum object_kind kind UNUSED, int value)
{
    return (uint32_t)value;
}
