/* datatype: MPI datatypes as the rest of the library sees them, and `struct payload`, a buffer of
 * them. */
#pragma once

#include "mpi/datatype/representation.h"
#include "mpi/object/attributes.h"
#include "mpi/object/errors.h"

#include <mpi.h>
#include <string.h>

struct datatype {
    struct object object;
    MPI_Count size;
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Aint true_lb;
    MPI_Aint true_extent;
    bool committed;
    bool dense; /* any number of them is one run of bytes, in order, from true_lb on */

    bool has_lb; /* a marker sets the bound, and does so in every type made from this one */
    bool has_ub;
    uint8_t alignment;
    uint8_t representation;     /* of a predefined type: an enum representation */
    uint8_t operations;         /* of a predefined type: the op_family bits that apply to it */
    atomic_int handles;         /* how many times the user has to free it */
    MPI_Count elements;         /* as MPI_Get_elements counts them: a pair type has two */
    MPI_Count external_size;    /* in external32 */
    struct datatype *made_of;   /* the one predefined type that it consists of, or NULL */
    struct datatype *primitive; /* likewise, with pair types taken apart */
    const struct type_blocks *blocks; /* NULL if it is its own primitive, or a marker */
    struct contents *contents;        /* NULL if it is a named type */
    struct dataloop *dataloop;        /* NULL if it has no blocks */
    char *name;                       /* NULL until the user sets one */
    struct attributes attributes;
};

/* HANDLE is a predefined type, such as MPI_INT. */
static inline struct datatype *datatype_named(MPI_Datatype handle)
{
    return (
        struct datatype *)objects_predefined[OBJECT_DATATYPE][object_slot(HANDLE_NUMBER(handle))];
}

#define PAYLOAD_MAX ((MPI_Count)1 << 55)

/* A buffer, seen as the bytes that it packs to. It holds no reference to the type. */
struct payload {
    char *base;
    struct datatype *type; /* NULL: the bytes lie at BASE as they are */
    size_t size;
};

/* BASE may be MPI_BOTTOM, to which C adds nothing. */
static inline char *address_add(const void *base, MPI_Aint offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset); /* NOLINT(*-no-int-to-ptr) */
}

static inline struct payload payload_bytes(const void *base, size_t size)
{
    return (struct payload){(char *)base, NULL, size};
}

static inline struct payload payload_of(const void *buffer, MPI_Count count, struct datatype *type)
{
    size_t size = (size_t)(count * type->size);
    if (LIKELY(type->dense) || size == 0)
        return payload_bytes(address_add(buffer, type->true_lb), size);
    return (struct payload){(char *)buffer, type, size};
}

/* Pack or unpack LENGTH bytes of the packed form of the elements at BUFFER, from any OFFSET on. */
void datatype_pack(const struct datatype *type, const void *buffer, size_t offset, void *to,
                   size_t length);
void datatype_unpack(const struct datatype *type, void *buffer, size_t offset, const void *from,
                     size_t length);

static inline void payload_read(const struct payload *payload, size_t offset, void *to,
                                size_t length)
{
    if (UNLIKELY(payload->type))
        datatype_pack(payload->type, payload->base, offset, to, length);
    else if (length > 0)
        memcpy(to, payload->base + offset, length);
}

static inline void payload_write(const struct payload *payload, size_t offset, const void *from,
                                 size_t length)
{
    if (UNLIKELY(payload->type))
        datatype_unpack(payload->type, payload->base, offset, from, length);
    else if (length > 0)
        memcpy(payload->base + offset, from, length);
}

/* Copies as many bytes as the smaller of the two has. */
void payload_copy(const struct payload *to, const struct payload *from);

/* Checks of arguments, like those of object/checks.h. */
static inline int check_committed(const struct datatype *type, const char *name)
{
    return type->committed ? MPI_SUCCESS : fail(MPI_ERR_TYPE, "%s is not committed", name);
}

/* For one that is not significant at every rank, and so has passed the entry point unchecked. */
static inline int check_type(const struct datatype *type, const char *name)
{
    if (!type)
        return fail(MPI_ERR_TYPE, "%s is MPI_DATATYPE_NULL, no datatype, or has been freed", name);
    return check_committed(type, name);
}

/* NULL is also MPI_BOTTOM, which is right with a type of absolute addresses. */
static inline int check_buffer(const void *buffer, MPI_Count count, const struct datatype *type,
                               const char *name)
{
    MPI_Count size;
    if (__builtin_mul_overflow(count, type->size, &size) || size > PAYLOAD_MAX)
        return fail(MPI_ERR_COUNT, "%s would be larger than any memory", name);
    if (size > 0 && !buffer && type->true_lb == 0)
        return fail(MPI_ERR_BUFFER, "%s is NULL", name);
    if (size > 0 && buffer == MPI_IN_PLACE)
        return fail(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE", name);
    return MPI_SUCCESS;
}
