/* signature: goes through the primitive types of some elements in order, a stretch of one type at a
 * time. It does not recurse, since nesting may be of any depth. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Elements of one type that are still to come. */
struct stretch {
    struct datatype *type;
    MPI_Count count;
    MPI_Count next_block;
};

struct signature {
    struct stretch *stack; /* the way down to the next primitive */
    size_t depth;
    size_t capacity;
};

void signature_begin(struct signature *signature, struct datatype *type, MPI_Count count);
void signature_end(struct signature *signature);

/* The next values, of a primitive type, or NULL at the end. The caller takes some or all of them
 * by lowering the count. */
struct stretch *signature_peek(struct signature *signature);
