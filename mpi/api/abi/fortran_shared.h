/* fortran_shared: what the files behind fortran_support.h share, and lend to an ABI whose own
 * Fortran library calls them under other names. */
#pragma once

#include "mpi/api/abi/conversions.h"
#include "mpi/api/abi/fortran_support.h"

/* Between Fortran's handle and the ABI's. */
static inline int fortran_from_abi(enum object_kind kind UNUSED, uintptr_t handle)
{
    return abi_to_int(handle);
}

static inline uintptr_t fortran_to_abi(enum object_kind kind, int handle)
{
    return abi_from_int(kind, handle);
}

static inline int fortran_handle_of(const struct object *object)
{
    return fortran_from_abi(object->kind, abi_from_number(object->kind, object->handle));
}

static inline enum object_kind fortran_object_kind(enum fortran_object object)
{
    static const enum object_kind kinds[] = {
        [FORTRAN_COMM] = OBJECT_COMM, [FORTRAN_DATATYPE] = OBJECT_DATATYPE,
        [FORTRAN_FILE] = OBJECT_FILE, [FORTRAN_SESSION] = OBJECT_SESSION,
        [FORTRAN_WIN] = OBJECT_WIN,
    };
    return kinds[object];
}

/* From now on, the callbacks of a generalized request are called as Fortran's. Its state is the
 * address of their extra_state, and unless COPIES_STATE that has to last. */
void fortran_adopt_grequest(const struct request *request, bool copies_state);
