/* Bad arguments to the calls for datatypes and operations. */
#include "tests/mpi/case.h"

CASE(constructors_refuse_bad_arguments, 1)
{
    MPI_Datatype type;
    int ones[] = {1, 1};
    MPI_Aint places[] = {0, 8};
    MPI_Datatype types[] = {MPI_INT, MPI_DATATYPE_NULL};
    CHECK_REFUSED(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    CHECK_REFUSED(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_ARG, "blocklength is -2");
    CHECK_REFUSED(MPI_Type_indexed(2, (int[]){1, -1}, ones, MPI_INT, &type), MPI_ERR_ARG,
                  "array_of_blocklengths[1] is -1");
    CHECK_REFUSED(MPI_Type_create_indexed_block(2, 1, NULL, MPI_INT, &type), MPI_ERR_ARG,
                  "array_of_displacements is NULL");
    CHECK_REFUSED(MPI_Type_create_struct(2, ones, places, types, &type), MPI_ERR_TYPE,
                  "array_of_types[1] is MPI_DATATYPE_NULL");
    CHECK(type == MPI_DATATYPE_NULL);
}

CASE(arrays_refuse_bad_shapes, 1)
{
    MPI_Datatype type;
    int one[] = {1}, two[] = {2}, nine[] = {9}, block[] = {MPI_DISTRIBUTE_BLOCK};
    CHECK_REFUSED(MPI_Type_create_subarray(0, two, one, one, MPI_ORDER_C, MPI_INT, &type),
                  MPI_ERR_ARG, "ndims");
    CHECK_REFUSED(MPI_Type_create_subarray(1, two, one, one, -1, MPI_INT, &type), MPI_ERR_ARG,
                  "order");
    CHECK_REFUSED(MPI_Type_create_subarray(1, two, two, one, MPI_ORDER_C, MPI_INT, &type),
                  MPI_ERR_ARG, "array_of_starts[0] is 1, but must be at most 0");
    CHECK_REFUSED(
        MPI_Type_create_darray(2, 0, 1, nine, block, two, two, MPI_ORDER_C, MPI_INT, &type),
        MPI_ERR_ARG, "array_of_dargs[0] is 2, but must be at least 5");
    CHECK_REFUSED(
        MPI_Type_create_darray(3, 0, 1, two, block, two, two, MPI_ORDER_C, MPI_INT, &type),
        MPI_ERR_ARG, "array_of_psizes");
    CHECK_REFUSED(
        MPI_Type_create_darray(2, 2, 1, two, block, two, two, MPI_ORDER_C, MPI_INT, &type),
        MPI_ERR_RANK, "rank is 2");
}

CASE(a_type_that_overflows_is_refused, 1)
{
    const MPI_Count huge = (MPI_Count)1 << 62;
    MPI_Count sizes[] = {huge, 4}, ones[] = {1, 1};
    MPI_Datatype type;
    CHECK_REFUSED(MPI_Type_contiguous_c(huge, MPI_INT, &type), MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Type_vector_c(huge, 4, 0, MPI_CHAR, &type), MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Type_vector_c(2, 1, huge, MPI_INT, &type), MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Type_create_resized(MPI_INT, huge, huge, &type), MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){-huge, huge}, MPI_INT, &type),
                  MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Type_create_subarray_c(2, sizes, ones, ones, MPI_ORDER_C, MPI_INT, &type),
                  MPI_ERR_ARG, "64 bits");
    CHECK_REFUSED(MPI_Pack_size_c(huge, MPI_INT, WORLD, sizes), MPI_ERR_COUNT, "overflow");
}

CASE(handles_of_types_are_checked, 1)
{
    MPI_Datatype type = MPI_INT;
    int number;
    CHECK_REFUSED(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
    CHECK_REFUSED(MPI_Type_get_contents(type, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE, "named");
    MPI_Type_contiguous_c(2, MPI_INT, &type);
    CHECK_REFUSED(MPI_Type_get_envelope(type, &number, &number, &number, &number), MPI_ERR_TYPE,
                  "large counts");
    MPI_Datatype outer, stale = type;
    MPI_Type_dup(type, &outer);
    CHECK_REFUSED(MPI_Type_get_contents(outer, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_ARG,
                  "max_datatypes is 0");
    CHECK_REFUSED(MPI_Pack(&number, 0, outer, &number, 0, &(int){0}, WORLD), MPI_ERR_TYPE,
                  "not committed");
    MPI_Type_free(&type);
    CHECK_REFUSED(MPI_Type_free(&stale), MPI_ERR_TYPE, "freed");
    MPI_Type_free(&outer);
}

CASE(packing_stays_inside_its_buffer, 1)
{
    int data[2] = {0};
    char packed[8] = {0};
    int position = 1;
    CHECK_REFUSED(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_TRUNCATE,
                  "outbuf has 7");
    CHECK_REFUSED(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, WORLD), MPI_ERR_TRUNCATE,
                  "inbuf has 7");
    CHECK_EQUAL(position, 1);
    CHECK_REFUSED(MPI_Pack(data, 1, MPI_INT, packed, 8, &(int){-1}, WORLD), MPI_ERR_ARG,
                  "position");
    CHECK_REFUSED(MPI_Pack(data, 1, MPI_INT, NULL, 8, &position, WORLD), MPI_ERR_BUFFER, "outbuf");
    CHECK_REFUSED(MPI_Pack_external("native", data, 1, MPI_INT, packed, 8, &(MPI_Aint){0}),
                  MPI_ERR_UNSUPPORTED_DATAREP, "datarep");
}

CASE(operations_refuse_types_that_they_are_not_for, 1)
{
    double in[2] = {0}, inout[2] = {0};
    CHECK_REFUSED(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP,
                  "MPI_BAND, which is not defined for MPI_DOUBLE");
    CHECK_FAILS(MPI_Reduce_local(in, inout, 1, MPI_BYTE, MPI_SUM), MPI_ERR_OP);
    CHECK_FAILS(MPI_Reduce_local(in, inout, 1, MPI_COMPLEX, MPI_MAX), MPI_ERR_OP);
    CHECK_FAILS(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_MINLOC), MPI_ERR_OP);
    CHECK_FAILS(MPI_Reduce_local(in, inout, 1, MPI_2INT, MPI_SUM), MPI_ERR_OP);
    CHECK_REFUSED(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP, "one-sided");
    CHECK_REFUSED(MPI_Reduce_local(in, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "the same");
    MPI_Datatype type;
    MPI_Type_dup(MPI_INT, &type);
    CHECK_REFUSED(MPI_Reduce_local(in, inout, 1, type, MPI_SUM), MPI_ERR_OP, "derived");
    MPI_Type_free(&type);
    MPI_Op op = MPI_SUM;
    CHECK_REFUSED(MPI_Op_free(&op), MPI_ERR_OP, "cannot be freed");
    CHECK_REFUSED(MPI_Op_create(NULL, 1, &op), MPI_ERR_ARG, "user_fn is NULL");
}
