/* attributes: the values that users cache on communicators, datatypes and windows.
 *
 * These take a lock themselves and may call the user, so the caller holds no lock. OWNER is
 * the object that ATTRIBUTES lies in. The code of a callback that fails is returned as it is. */
#pragma once

#include "base/list.h"
#include "mpi/object/abi.h"
#include "mpi/object/object.h"

/* Starts zeroed. */
struct attributes {
    struct list list;           /* the oldest first */
    struct attribute **buckets; /* by keyval, each with the newest first; NULL for a few */
    uint32_t bucket_count;      /* a power of two */
    uint32_t count;
};

/* What Fortran sets is an integer, and C reads a pointer to that. Fortran reads BITS either way.
 * An INTEGER is widened, and since the machine is little-endian C can still read it as an int. */
struct attribute_value {
    void *bits;
    bool is_integer;
};

struct keyval {
    struct object object;
    enum object_kind serves;
    user_function *copy; /* either may be NULL */
    user_function *delete;
    void *state;
    const struct keyval_language *language; /* NULL for C */
    user_function *copy_proxy;              /* for the language's own use */
    user_function *delete_proxy;
    bool freed; /* by the user; its attributes keep it alive */
};

/* Calls a keyval's functions for another language. Both return the callback's code as a class. A
 * copy is an integer if its original is. */
struct keyval_language {
    int (*copy)(const struct keyval *keyval, const struct object *owner, struct attribute_value in,
                void **out, int *flag);
    int (*delete)(const struct keyval *keyval, const struct object *owner,
                  struct attribute_value value);
};

int keyval_create(enum object_kind serves, user_function *copy, user_function *delete, void *state);
int keyval_free(enum object_kind serves, int *keyval);

int attributes_set(struct object *owner, struct attributes *attributes, int keyval,
                   struct attribute_value value);

/* The first stores what C reads at VALUE, and the second what Fortran does. */
int attributes_get(struct object *owner, struct attributes *attributes, int keyval, void *value,
                   int *flag);
int attributes_get_bits(struct object *owner, struct attributes *attributes, int keyval,
                        void **value, int *flag);
int attributes_delete(struct object *owner, struct attributes *attributes, int keyval);

int attributes_copy_slowly(struct object *owner, struct attributes *attributes, struct object *copy,
                           struct attributes *copies);
int attributes_delete_all_slowly(struct object *owner, struct attributes *attributes);

/* For a dup: COPY is the new object, and COPIES lies in it. After a failure it has none. */
static inline int attributes_copy(struct object *owner, struct attributes *attributes,
                                  struct object *copy, struct attributes *copies)
{
    if (!threads_on && attributes->count == 0)
        return MPI_SUCCESS;
    return attributes_copy_slowly(owner, attributes, copy, copies);
}

/* For when the user frees OWNER. Starts with the newest, and stops at a callback that fails. */
static inline int attributes_delete_all(struct object *owner, struct attributes *attributes)
{
    if (!threads_on && attributes->count == 0)
        return MPI_SUCCESS;
    return attributes_delete_all_slowly(owner, attributes);
}
