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

struct keyval {
    struct object object;
    enum object_kind serves;
    user_function *copy; /* either may be NULL */
    user_function *delete;
    void *state;
    bool owns_state; /* which then came from malloc */
    bool freed;      /* by the user; its attributes keep it alive */
};

int keyval_create(enum object_kind serves, user_function *copy, user_function *delete, void *state);
int keyval_free(enum object_kind serves, int *keyval);

int attributes_set(struct object *owner, struct attributes *attributes, int keyval, void *value);
int attributes_get(struct object *owner, struct attributes *attributes, int keyval, void *value,
                   int *flag);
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
