/* op: reduction operations. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/object/abi.h"
#include "mpi/object/language_callback.h"

enum op_code {
    OP_SUM,
    OP_PROD,
    OP_MIN,
    OP_MAX,
    OP_LAND,
    OP_LOR,
    OP_LXOR,
    OP_BAND,
    OP_BOR,
    OP_BXOR,
    OP_MINLOC,
    OP_MAXLOC,
    OP_REPLACE,
    OP_NO_OP,
    OP_USER,
};

struct op {
    struct object object;
    bool commutative;
    enum op_code code;
    struct counted_function user;
    /* If set, this is called in place of the user's function, with a count that fits that. */
    void (*call_foreign)(const struct op *op, void *in, void *inout, MPI_Count count,
                         const struct object *type);
    struct language_callback foreign;
};

/* Computes OUT = LEFT op RIGHT for COUNT dense elements. OUT may be either of the two. */
typedef void op_kernel(const void *left, const void *right, void *out, size_t count);

/* MPI_ERR_OP, through `fail`, unless OP can reduce TYPE in a collective. */
int op_check(const struct op *op, const struct datatype *type);

/* Likewise for an accumulate: OP is predefined, and TYPE is made of one type that it applies to. */
int op_check_accumulate(const struct op *op, const struct datatype *type);

/* NULL unless OP is predefined and TYPE is a dense predefined type that it is defined for. */
op_kernel *op_kernel_for(const struct op *op, const struct datatype *type);

/* INOUT = IN op INOUT, for COUNT elements of TYPE, which has passed either check. */
void op_apply(const struct op *op, const void *in, void *inout, MPI_Count count,
              struct datatype *type);
