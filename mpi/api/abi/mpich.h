/* mpich: MPICH's ABI. A created object's handle is the core's number. A predefined one's differs,
 * and is looked up in the tables of mpich.c. Its constants are in constants.table.
 *
 * Every ABI has a header with these names in it; conversions.h says what they mean. */
#pragma once

#include "base/error.h"
#include "mpi/object/object.h"
#include "mpi/util/arguments.h"

typedef int abi_comm;
typedef int abi_datatype;
typedef int abi_errhandler;
typedef struct mpi_file *abi_file;
typedef int abi_group;
typedef int abi_info;
typedef int abi_message;
typedef int abi_op;
typedef int abi_request;
typedef int abi_session;
typedef int abi_win;
typedef int abi_stream;

typedef struct {
    int MPI_internal[2];
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} abi_status_fields;

EXPORTED int MPIR_Dup_fn(abi_comm comm, int keyval, void *state, void *in, void *out, int *flag);
#define ABI_DUP_FN MPIR_Dup_fn

/* Within a kind, the low byte tells the predefined objects apart; pair types need the top bit. */
#define MPICH_SLOT(kind, handle)                                                                   \
    ((uint8_t)((kind) == OBJECT_DATATYPE ? (handle) + ((handle) >> 31 << 7) : (handle)))

extern HIDDEN const struct mpich_predefined {
    uint32_t handle;
    uint8_t core_slot;
} mpich_predefined[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT];
extern HIDDEN const uint32_t mpich_handles[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT]; /* by core_slot */

HOT uintptr_t abi_from_number(enum object_kind kind, uint32_t number)
{
    return LIKELY(number >= OBJECT_CREATED) ? number : mpich_handles[kind][object_slot(number)];
}

HOT void *abi_find(enum object_kind kind, uintptr_t handle)
{
    uint32_t number = (uint32_t)handle;
    if (number >= OBJECT_CREATED)
        return object_find(kind, number);
    const struct mpich_predefined *row = &mpich_predefined[kind][MPICH_SLOT(kind, number)];
    return row->handle == number ? objects_predefined[kind][row->core_slot] : NULL;
}

HOT int abi_to_int(uintptr_t handle)
{
    return (int)handle;
}

HOT uintptr_t abi_from_int(enum object_kind kind UNUSED, int value)
{
    return (uint32_t)value;
}
