/* Names, attributes, Fortran's types, and what only MPICH's ABI has. */
#include "tests/mpi/case.h"

#include <string.h>

static bool is_named(MPI_Datatype type, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(type, name, &length);
    return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static int type_size(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

CASE(types_have_names, 1)
{
    CHECK(is_named(MPI_INT, "MPI_INT") && is_named(MPI_DOUBLE_INT, "MPI_DOUBLE_INT"));
    CHECK(is_named(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL"));
    MPI_Datatype type;
    MPI_Type_dup(MPI_INT, &type);
    CHECK(is_named(type, ""));
    MPI_Type_set_name(type, " a row  ");
    CHECK(is_named(type, " a row"));
    char long_name[2 * MPI_MAX_OBJECT_NAME] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    MPI_Type_set_name(type, long_name);
    long_name[MPI_MAX_OBJECT_NAME - 1] = '\0';
    CHECK(is_named(type, long_name));
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *state)
{
    CHECK(type_size(type) == sizeof(int) && keyval != MPI_KEYVAL_INVALID && !state);
    ++*(int *)value;
    return MPI_SUCCESS;
}

CASE(attributes_are_copied_and_go_with_the_last_handle, 1)
{
    int keyval;
    int deletions = 0;
    MPI_Datatype type, copy, again;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, NULL);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_set_attr(type, keyval, &deletions);
    MPI_Type_dup(type, &copy);
    MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &again);
    MPI_Type_free(&again);
    CHECK_EQUAL(deletions, 0);
    MPI_Type_free(&type);
    CHECK_EQUAL(deletions, 1);
    MPI_Type_free(&copy);
    CHECK_EQUAL(deletions, 2);
    MPI_Type_free_keyval(&keyval);
}

CASE(fortran_types_are_found_by_precision_and_size, 1)
{
    MPI_Datatype type, again;
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    CHECK(type == again);
    double sum = 1;
    MPI_Reduce_local(&(double){2}, &sum, 1, type, MPI_SUM);
    CHECK(sum == 3);
    int integers, addresses, types, combiner, arguments[2];
    MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    CHECK(integers == 2 && addresses == 0 && types == 0 && combiner == MPI_COMBINER_F90_REAL);
    MPI_Type_get_contents(type, 2, 0, 0, arguments, NULL, NULL);
    CHECK(arguments[0] == 7 && arguments[1] == MPI_UNDEFINED);
    CHECK_FAILS(MPI_Type_free(&type), MPI_ERR_TYPE);

    MPI_Type_create_f90_complex(6, 37, &type);
    CHECK_EQUAL(type_size(type), 8);
    MPI_Type_create_f90_complex(6, 38, &type);
    CHECK_EQUAL(type_size(type), 16);
    MPI_Type_create_f90_integer(10, &type);
    CHECK_EQUAL(type_size(type), 8);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
    CHECK_FAILS(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
}

CASE(a_pair_type_is_found_by_its_halves, 1)
{
    MPI_Datatype type;
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &type);
    CHECK(type == MPI_DATATYPE_NULL);
}

CASE(only_a_struct_is_padded, 1)
{
    MPI_Datatype types[2];
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 5}, (MPI_Datatype[]){MPI_INT, MPI_INT},
                           &types[0]);
    MPI_Type_create_hvector(2, 1, 5, MPI_INT, &types[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Aint lb, extent;
        MPI_Type_get_extent(types[i], &lb, &extent);
        CHECK_EQUAL(extent, i == 0 ? 12 : 9);
        MPI_Type_free(&types[i]);
    }
}

CASE(absolute_addresses_count_from_the_bottom, 1)
{
    static int first = 1;
    int second = 2;
    MPI_Aint addresses[2];
    MPI_Get_address(&second, &addresses[0]);
    MPI_Get_address(&first, &addresses[1]);
    CHECK_EQUAL(MPI_Aint_add(addresses[0], MPI_Aint_diff(addresses[1], addresses[0])),
                addresses[1]);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    int packed[2];
    MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof packed, &(int){0}, WORLD);
    CHECK(packed[0] == 2 && packed[1] == 1);
    MPI_Type_free(&type);
}

#if defined VOLLEY_MPICH_ABI || defined VOLLEY_OMPI_ABI
/* The example of MPI-1. */
CASE(markers_set_the_bounds_of_later_types, 1)
{
    MPI_Datatype marked, twice;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-3, 0, 6},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    MPI_Type_hvector(1, 2, 0, marked, &twice);
    MPI_Aint lb, ub, extent;
    MPI_Type_lb(twice, &lb);
    MPI_Type_ub(twice, &ub);
    MPI_Type_extent(twice, &extent);
    CHECK(lb == -3 && ub == 15 && extent == 18 && type_size(twice) == 8);
    MPI_Type_free(&marked);
    MPI_Type_free(&twice);
}
#endif
