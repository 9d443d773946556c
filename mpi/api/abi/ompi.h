/* ompi: the ABI of Open MPI 4 and 5. A created object's handle is the core's number. A predefined
 * one's is the address of a global, which is looked up and never followed, since it may be wild.
 *
 * Every ABI has a header with these names in it; conversions.h says what they mean. */
#pragma once

#include "mpi/api/abi/ompi_numbers.h"
#include "mpi/util/arguments.h"

typedef struct ompi_communicator_t *abi_comm;
typedef struct ompi_datatype_t *abi_datatype;
typedef struct ompi_errhandler_t *abi_errhandler;
typedef struct ompi_file_t *abi_file;
typedef struct ompi_group_t *abi_group;
typedef struct ompi_info_t *abi_info;
typedef struct ompi_message_t *abi_message;
typedef struct ompi_op_t *abi_op;
typedef struct ompi_request_t *abi_request;
typedef struct ompi_instance_t *abi_session;
typedef struct ompi_win_t *abi_win;
typedef int abi_stream;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[3];
} abi_status_fields;

EXPORTED int OMPI_C_MPI_COMM_DUP_FN(abi_comm comm, int keyval, void *state, void *in, void *out,
                                    int *flag);
#define ABI_DUP_FN OMPI_C_MPI_COMM_DUP_FN

/* A program has its own copy of each global that it names, and the loader compares the sizes. */
#define OMPI_GLOBAL_TYPE(kind, size)                                                               \
    struct ompi_##kind##_global {                                                                  \
        uint64_t unused[(size) / sizeof(uint64_t)];                                                \
    }
OMPI_GLOBAL_TYPE(comm, 512);
OMPI_GLOBAL_TYPE(datatype, 512);
OMPI_GLOBAL_TYPE(errhandler, 1024);
OMPI_GLOBAL_TYPE(file, 1536);
OMPI_GLOBAL_TYPE(group, 256);
OMPI_GLOBAL_TYPE(info, 256);
OMPI_GLOBAL_TYPE(message, 256);
OMPI_GLOBAL_TYPE(op, 2048);
OMPI_GLOBAL_TYPE(request, 256);
OMPI_GLOBAL_TYPE(session, 512);
OMPI_GLOBAL_TYPE(win, 512);

#define OMPI_DECLARE(kind, type, global, number, in_fortran) extern EXPORTED type global;
ABI_PREDEFINED(OMPI_DECLARE)

enum {
    OMPI_GLOBAL_SIZE_MIN = 256,
    OMPI_BUCKET_COUNT = 512,
};

/* A hash table with linear probing. An empty bucket is zero, which is no object's number. */
extern HIDDEN struct ompi_bucket {
    uintptr_t address;
    uint32_t number;
    int in_fortran;
} ompi_buckets[OMPI_BUCKET_COUNT];

extern HIDDEN uintptr_t ompi_by_slot[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT];

/* That of ADDRESS, or the empty one where it would go. Neighbours never collide, and most globals
 * skip a bucket, so the program's copies fit between the library's. */
HOT struct ompi_bucket *ompi_bucket_of(uintptr_t address)
{
    size_t index = address / OMPI_GLOBAL_SIZE_MIN % OMPI_BUCKET_COUNT;
    while (UNLIKELY(ompi_buckets[index].address != address) && ompi_buckets[index].address)
        index = (index + 1) % OMPI_BUCKET_COUNT;
    return &ompi_buckets[index];
}

HOT uintptr_t abi_from_number(enum object_kind kind, uint32_t number)
{
    if (LIKELY(number >= OBJECT_CREATED) || kind == OBJECT_STREAM)
        return number;
    return ompi_by_slot[kind][object_slot(number)];
}

HOT void *abi_find(enum object_kind kind, uintptr_t handle)
{
    if (object_is_created(handle) || kind == OBJECT_STREAM)
        return object_find(kind, (uint32_t)handle);
    return object_find_predefined(kind, ompi_bucket_of(handle)->number);
}

HOT int abi_to_int(uintptr_t handle)
{
    if (object_is_created(handle))
        return (int)(handle & ~OMPI_TOP_BIT);
    const struct ompi_bucket *bucket = ompi_bucket_of(handle);
    return bucket->address ? bucket->in_fortran : -1;
}
