/* op: reduction operations. */
#pragma once

#include "mpi/datatype/datatype.h"

struct op {
    struct object object;
    bool commutative;
};

/* Computes OUT = LEFT op RIGHT for COUNT dense elements. OUT may be either of the two. */
typedef void op_kernel(const void *left, const void *right, void *out, size_t count);

/* MPI_ERR_OP, through `fail`, unless OP can reduce TYPE in a collective. */
int op_check(const struct op *op, const struct datatype *type);

/* NULL unless OP is predefined and TYPE is a dense predefined type that it is defined for. */
op_kernel *op_kernel_for(const struct op *op, const struct datatype *type);

/* INOUT = IN op INOUT, for COUNT elements of TYPE, which has passed op_check. */
void op_apply(const struct op *op, const void *in, void *inout, MPI_Count count,
              struct datatype *type);
