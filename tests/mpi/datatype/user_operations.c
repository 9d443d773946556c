/* Operations that the user defines. */
#include "tests/mpi/case.h"

#include <limits.h>

static MPI_Datatype expected_type;

/* On every other int. */
static void subtract_large(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(*type == expected_type);
    for (MPI_Count i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void subtract(void *in, void *inout, int *count, MPI_Datatype *type)
{
    subtract_large(in, inout, &(MPI_Count){*count}, type);
}

CASE(a_user_operation_gets_the_users_type_and_order, 1)
{
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &expected_type);
    MPI_Type_commit(&expected_type);
    MPI_Op ops[2];
    MPI_Op_create(subtract, 0, &ops[0]);
    MPI_Op_create_c(subtract_large, 7, &ops[1]);
    for (int i = 0; i < 2; i++) {
        int values[] = {1, 2, 3};
        MPI_Reduce_local((int[]){10, 20, 30}, values, 2, expected_type, ops[i]);
        CHECK(values[0] == 9 && values[1] == 2 && values[2] == 27);
        int commutes;
        MPI_Op_commutative(ops[i], &commutes);
        CHECK_EQUAL(commutes, i);
        MPI_Op_free(&ops[i]);
        CHECK(ops[i] == MPI_OP_NULL);
    }
    MPI_Type_free(&expected_type);
}

static char origins[2];
static MPI_Count seen;

/* Looks at no data, so the buffers need not be as long as they are said to be. */
static void count_elements(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_SHORT && *count > 0);
    CHECK_EQUAL((uintptr_t)in - (uintptr_t)&origins[0], seen * sizeof(short));
    CHECK_EQUAL((uintptr_t)inout - (uintptr_t)&origins[1], seen * sizeof(short));
    seen += *count;
}

CASE(a_narrow_operation_gets_a_large_count_in_pieces, 1)
{
    const MPI_Count count = 2L * INT_MAX + 5;
    MPI_Op op;
    MPI_Op_create(count_elements, 1, &op);
    seen = 0;
    MPI_Reduce_local_c(&origins[0], &origins[1], count, MPI_SHORT, op);
    CHECK_EQUAL(seen, count);
    MPI_Op_free(&op);
}
