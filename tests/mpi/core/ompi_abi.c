/* What only Open MPI's ABI has. */
#include "tests/mpi/case.h"

#ifdef VOLLEY_OMPI_ABI
#include <string.h>

CASE(a_wild_address_is_refused_and_not_followed, 1)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Request request;
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, comm, &request);
    uintptr_t world = (uintptr_t)WORLD, above = UINT64_C(1) << 40;
    const uintptr_t wild[] = {
        0,
        8,
        0x101,
        UINTPTR_MAX,
        world + 1,
        world - 8,
        world + 256,
        world + above,
        (uintptr_t)MPI_SUM,
        (uintptr_t)comm + above,
        (uintptr_t)request + above,
    };
    for (size_t i = 0; i < COUNT_OF(wild); i++) {
        void *handle;
        memcpy(&handle, &wild[i], sizeof handle);
        MPI_Request requests[] = {handle};
        CHECK_REFUSED(MPI_Barrier(handle), MPI_ERR_COMM, "is not a communicator");
        CHECK_REFUSED(MPI_Type_size(handle, &(int){0}), MPI_ERR_TYPE, "is not a datatype");
        CHECK_REFUSED(MPI_Waitall(1, requests, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "[0] is not");
    }
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
}

CASE(fortran_numbers_are_not_negative, 1)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    CHECK(MPI_Comm_c2f(comm) > 0 && MPI_Comm_f2c(MPI_Comm_c2f(comm)) == comm);
    MPI_Comm_free(&comm);
    CHECK_EQUAL(MPI_Comm_c2f(NULL), -1);
    const int invalid[] = {-1, 3, 79, 80, 1 << 20, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        CHECK(MPI_Comm_f2c(invalid[i]) == NULL);
}

CASE(a_code_is_its_class, 1)
{
    case_let_errors_return();
    CHECK_EQUAL(MPI_Send(NULL, 0, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
    CHECK_EQUAL(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ARG);
    for (int code = MPI_SUCCESS; code <= MPI_ERR_LASTCODE; code++) {
        int class = -1;
        MPI_Error_class(code, &class);
        CHECK_EQUAL(class, code);
    }
    CHECK_REFUSED(MPI_Error_class(1024 + MPI_ERR_ARG, &(int){0}), MPI_ERR_ARG, "not an error code");
}

CASE(strings_fit_the_short_buffers, 1)
{
    char *name = memset(case_allocate(400, 1), 'x', 399);
    MPI_File file;
    int code = MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    int length;
    MPI_Error_string(code, case_allocate(MPI_MAX_ERROR_STRING, 1), &length);
    CHECK(length > 100 && length < MPI_MAX_ERROR_STRING);

    MPI_Info info;
    MPI_Comm_get_info(WORLD, &info);
    int count, flag;
    MPI_Info_get_nkeys(info, &count);
    CHECK(count > 0);
    for (int i = 0; i < count; i++) {
        char *key = case_allocate(MPI_MAX_INFO_KEY, 1);
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get_valuelen(info, key, &length, &flag);
        CHECK(flag);
    }
    name[MPI_MAX_INFO_KEY] = '\0';
    CHECK_REFUSED(MPI_Info_set(info, name, "1"), MPI_ERR_INFO_KEY, "longer than 35 bytes");
    MPI_Info_free(&info);
}

CASE(pairs_of_complex_numbers_have_no_order, 1)
{
    float pair[4] = {0};
    int type_size;
    MPI_Type_size(MPI_2DOUBLE_COMPLEX, &type_size);
    CHECK_EQUAL(type_size, 32);
    CHECK_FAILS(MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2COMPLEX, MPI_MAXLOC, WORLD), MPI_ERR_OP);
    MPI_Datatype type;
    MPI_Type_get_value_index(MPI_COMPLEX, MPI_COMPLEX, &type);
    CHECK(type == MPI_DATATYPE_NULL);
}
#endif
