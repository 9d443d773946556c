/* abi: what the core asks of the ABI that it is linked with. mpi/api/abi/ defines all of this.
 *
 * The core is compiled once, and the entry points convert its arguments. What they cannot convert
 * comes through here: callbacks, arrays whose length only the core knows, and values that are
 * stored for the user or printed. The status has its own part of the interface, in status.h. */
#pragma once

#include "mpi/object/object.h"
#include "mpi/util/arguments.h"

extern HIDDEN const struct abi_description {
    const char *name;
    bool lacks_errhandler_class; /* its programs know that fault as MPI_ERR_ARG */
    size_t info_key_length_max;  /* only some ABIs count the NUL in MPI_MAX_INFO_KEY */
    /* What its own types for MPI_Comm_split_type split by, indexed by the type. */
    const char *const *split_resources;
    int split_resource_count;
} abi_description;

/* The user's value for NAME, which is in a family of constants.table, as a variable. */
#define IN_ABI(name) abi_##name

/* An error code is always the ABI's, and a class that `fail` takes is the core's. */
int abi_error_in(int code);
int abi_error_out(int class);

/* What the user passed, for a message. */
int abi_rank_out(int rank);
int abi_tag_out(int tag);
int abi_thread_level_out(int level);

/* The core's number for an element, which may be the null handle. 0 if it is not valid. */
uint32_t abi_handles_get(const struct abi_handles *handles, enum object_kind kind, MPI_Count index);
void abi_handles_set_type(struct abi_handles *handles, MPI_Count index, uint32_t type);

static inline void *abi_handles_find(const struct abi_handles *handles, enum object_kind kind,
                                     MPI_Count index)
{
    return object_find(kind, abi_handles_get(handles, kind, index));
}

/* A callback whose count is an int, or an MPI_Count if it is large. */
struct counted_function {
    user_function *function;
    bool large;
};

void abi_call_op(struct counted_function op, void *in, void *inout, MPI_Count count,
                 const struct object *type);

/* Both return the callback's code as a class. */
int abi_call_copy(user_function *function, const struct object *owner, int keyval, void *state,
                  void *in, void **out, int *flag);
int abi_call_delete(user_function *function, const struct object *owner, int keyval, void *value,
                    void *state);

/* CULPRIT is the number of an object, or 0 for the null handle. */
void abi_call_errhandler(user_function *function, enum object_kind kind, uint32_t culprit,
                         int *code);

/* Those of a data representation. Both return the callback's code as it is. */
int abi_call_extent(user_function *function, const struct object *type, MPI_Aint *extent,
                    void *state);
int abi_call_conversion(struct counted_function conversion, void *memory, const struct object *type,
                        MPI_Count count, void *file, MPI_Offset position, void *state);
