/* What the library says about itself, its settings for Fortran, and MPI_Alloc_mem. */
#include "tests/mpi/queries.h"

#include <unistd.h>

CASE(the_library_describes_itself, 1)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    char host[256];
    int length;
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Volley ", 7) == 0 && length == (int)strlen(text));
    MPI_Get_processor_name(text, &length);
    CHECK(gethostname(host, sizeof host) == 0 && strcmp(text, host) == 0);
    int version, subversion;
    MPI_Get_version(&version, &subversion);
    CHECK(version == MPI_VERSION && subversion == MPI_SUBVERSION);
    MPI_Info info;
    MPI_Abi_get_info(&info);
    CHECK(info_has(info, "mpi_count_size", "8"));
    MPI_Info_free(&info);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);

    double start = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - start >= 0.002 && MPI_Wtick() > 0);
}

CASE(fortran_settings_are_given_once, 1)
{
    MPI_Info info = info_with("mpi_integer_size", "8");
    CHECK_REFUSED(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "mpi_integer_size");
    MPI_Info_set(info, "mpi_integer_size", "4");
    MPI_Abi_set_fortran_info(info);
    CHECK_REFUSED(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "already");
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    CHECK(info_has(info, "mpi_integer_size", "4"));
    MPI_Info_free(&info);

    int yes = 1, no = 0, is_set;
    MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no);
    CHECK_REFUSED(MPI_Abi_set_fortran_booleans(3, &yes, &no), MPI_ERR_ARG, "logical_size");
    MPI_Abi_get_fortran_booleans(sizeof yes, &no, &yes, &is_set);
    CHECK(is_set && no == 1 && yes == 0);
}

CASE(allocated_memory_is_aligned_as_asked, 1)
{
    MPI_Info info = info_with("mpi_minimum_memory_alignment", "65536");
    char *memory;
    MPI_Alloc_mem(100, info, &memory);
    CHECK_EQUAL((uintptr_t)memory % 65536, 0);
    memset(memory, 1, 100);
    MPI_Free_mem(memory);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "24");
    CHECK_REFUSED(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE, "alignment");
    CHECK_REFUSED(MPI_Alloc_mem(INT64_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "size");
    CHECK_REFUSED(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_SIZE, "size is -1");
    MPI_Info_free(&info);
}

CASE(a_status_goes_to_fortran_and_back, 1)
{
    MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 4};
    MPI_Status back;
    MPI_Fint fortran[MPI_F_STATUS_SIZE];
    MPI_Status_set_elements(&status, MPI_INT, 5);
    MPI_Status_c2f(&status, fortran);
    CHECK(fortran[MPI_F_SOURCE] == 3 && fortran[MPI_F_TAG] == 4);
    MPI_Status_f2c(fortran, &back);
    CHECK(memcmp(&status, &back, sizeof back) == 0);
    CHECK_REFUSED(MPI_Status_f2c(fortran, MPI_STATUS_IGNORE), MPI_ERR_ARG, "c_status");
    CHECK_REFUSED(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &back), MPI_ERR_ARG, "f_status");
    CHECK_REFUSED(MPI_Status_c2f08(&status, MPI_F08_STATUS_IGNORE), MPI_ERR_ARG, "f08_status");
}

CASE(a_handle_goes_to_fortran_and_back, 1)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Fint handle = MPI_Comm_c2f(comm);
    CHECK(MPI_Comm_f2c(handle) == comm);
    CHECK(MPI_Type_f2c(MPI_Type_c2f(MPI_REAL)) == MPI_REAL);
    CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
    MPI_Comm_free(&comm);
}

CASE(a_reduction_gives_the_true_value_that_fortran_has_set, 1)
{
    int64_t yes = -1, no = 0;
    MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no);
    const MPI_Op ops[] = {MPI_LAND, MPI_LOR, MPI_LXOR};
    const int64_t expected[][4] = {{0, 0, 0, -1}, {0, -1, -1, -1}, {0, -1, -1, 0}};
    for (int i = 0; i < 3; i++) {
        int64_t left[] = {0, 0, -1, -1}, right[] = {0, -1, 0, 2};
        MPI_Reduce_local(left, right, 4, MPI_LOGICAL8, ops[i]);
        CHECK(memcmp(right, expected[i], sizeof right) == 0);
    }
}
