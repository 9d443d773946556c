/* The conversions that the core asks for: of constants, and of the elements of arrays of handles.
 * Those are datatypes, info objects or streams. */
#include "mpi/api/abi/conversions.h"

_Static_assert(sizeof(abi_info) == sizeof(abi_datatype), "one array type serves both");

int abi_error_in(int code)
{
    return error_from_abi(code);
}

int abi_error_out(int class)
{
    return error_to_abi(class);
}

int abi_rank_out(int rank)
{
    return rank_to_abi(rank);
}

int abi_tag_out(int tag)
{
    return tag_to_abi(tag);
}

int abi_thread_level_out(int level)
{
    return thread_level_to_abi(level);
}

uint32_t abi_handles_get(const struct abi_handles *handles, enum object_kind kind, MPI_Count index)
{
    if (kind == OBJECT_STREAM)
        return abi_to_number(kind, ABI_BITS(((const abi_stream *)handles)[index]));
    return abi_to_number(kind, ABI_BITS(((const abi_datatype *)handles)[index]));
}

void abi_handles_set_type(struct abi_handles *handles, MPI_Count index, uint32_t type)
{
    ((abi_datatype *)handles)[index] =
        ABI_HANDLE(abi_datatype, abi_from_number(OBJECT_DATATYPE, type));
}
