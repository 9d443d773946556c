/* attributes: the values that users cache on communicators, datatypes and windows.
 *
 * These take objects_lock themselves and may call the user, so the caller holds no lock. OWNER is
 * the object that ATTRIBUTES lies in. The code of a callback that fails is returned as it is. */
#pragma once

#include "base/list.h"
#include "mpi/object/object.h"

#include <mpi.h>

/* Starts zeroed. */
struct attributes {
    struct list list; /* the oldest first */
};

/* The member for the keyval's kind is the one that counts. */
union keyval_callbacks {
    struct {
        MPI_Comm_copy_attr_function *copy;
        MPI_Comm_delete_attr_function *delete;
    } comm;
    struct {
        MPI_Type_copy_attr_function *copy;
        MPI_Type_delete_attr_function *delete;
    } type;
    struct {
        MPI_Win_delete_attr_function *delete; /* no call copies a window */
    } win;
};

struct keyval {
    struct object object;
    enum object_kind serves;
    union keyval_callbacks callbacks;
    void *state;
    bool owns_state; /* which then came from malloc */
    bool freed;      /* by the user; its attributes keep it alive */
};

int keyval_create(enum object_kind serves, union keyval_callbacks callbacks, void *state);
int keyval_free(enum object_kind serves, int *keyval);

int attributes_set(struct object *owner, struct attributes *attributes, int keyval, void *value);
int attributes_get(struct object *owner, struct attributes *attributes, int keyval, void *value,
                   int *flag);
int attributes_delete(struct object *owner, struct attributes *attributes, int keyval);

/* For a dup: COPY is the new object, and COPIES lies in it. After a failure it has none. */
int attributes_copy(struct object *owner, struct attributes *attributes, struct object *copy,
                    struct attributes *copies);

/* For when the user frees OWNER. Starts with the newest, and stops at a callback that fails. */
int attributes_delete_all(struct object *owner, struct attributes *attributes);
