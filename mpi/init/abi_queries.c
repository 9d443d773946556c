/* What a program can ask about the ABI, and what a Fortran layer above it tells us. */
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/op/logical.h"
#include "mpi/object/checks.h"
#include "mpi/object/info.h"

#include <stdlib.h>
#include <string.h>

/* Both under objects_lock. */
static struct info *fortran_info;
static bool booleans_are_set[LOGICAL_SIZE_MAX + 1];

/* Both are -1 unless this is the standard ABI. */
int mpi_abi_get_version(int *abi_major, int *abi_minor)
{
    *abi_major = MPI_ABI_VERSION;
    *abi_minor = MPI_ABI_SUBVERSION;
    return MPI_SUCCESS;
}

int mpi_abi_get_info(struct info **info)
{
    *info = info_create();
    info_set_number(*info, "mpi_aint_size", sizeof(MPI_Aint));
    info_set_number(*info, "mpi_count_size", sizeof(MPI_Count));
    info_set_number(*info, "mpi_offset_size", sizeof(MPI_Offset));
    return MPI_SUCCESS;
}

int mpi_abi_get_fortran_info(struct info **info)
{
    return fortran_info ? mpi_info_dup(fortran_info, info) : MPI_SUCCESS;
}

/* The sizes of the Fortran datatypes are fixed. */
static int check_size(struct info *info, const char *key, MPI_Datatype handle)
{
    const struct datatype *type = OBJECT_FIND(OBJECT_DATATYPE, handle);
    char *text = info_get(info, key);
    uint32_t size;
    bool agrees = !text || (text_to_number(text, UINT32_MAX, &size) && size == type->size);
    free(text);
    return agrees ? MPI_SUCCESS : fail(MPI_ERR_ABI, "%s in info must be %d", key, (int)type->size);
}

int mpi_abi_set_fortran_info(struct info *info)
{
    if (fortran_info)
        return fail(MPI_ERR_ABI, "the Fortran info has been set already");
    int code;
    if ((code = check_size(info, "mpi_logical_size", MPI_LOGICAL)) ||
        (code = check_size(info, "mpi_integer_size", MPI_INTEGER)) ||
        (code = check_size(info, "mpi_real_size", MPI_REAL)) ||
        (code = check_size(info, "mpi_double_precision_size", MPI_DOUBLE_PRECISION)))
        return code;
    return mpi_info_dup(info, &fortran_info);
}

static int check_logical_size(int size)
{
    if (size < 1 || size > LOGICAL_SIZE_MAX || (size & (size - 1)))
        return fail(MPI_ERR_ARG, "logical_size is %d", size);
    return MPI_SUCCESS;
}

int mpi_abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                 int *is_set)
{
    int code = check_logical_size(logical_size);
    if (code)
        return code;
    *is_set = booleans_are_set[logical_size];
    if (*is_set) {
        unsigned __int128 value = logical_true_value((size_t)logical_size);
        memcpy(logical_true, &value, logical_size);
        memset(logical_false, 0, logical_size);
    }
    return MPI_SUCCESS;
}

int mpi_abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
    static const char zero[LOGICAL_SIZE_MAX];
    int code = check_logical_size(logical_size);
    if (code)
        return code;
    if (booleans_are_set[logical_size])
        return fail(MPI_ERR_ABI, "the booleans of that logical_size have been set already");
    if (memcmp(logical_false, zero, logical_size) != 0)
        return fail(MPI_ERR_ABI, "logical_false is not 0, which the reductions take it for");
    booleans_are_set[logical_size] = true;
    logical_set_true_value((size_t)logical_size, logical_true);
    return MPI_SUCCESS;
}
