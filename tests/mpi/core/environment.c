#include "tests/mpi/core/queries.h"
#include "tests/mpi/core/refusals.h"

#include <stdio.h>
#include <unistd.h>

CASE(info_keeps_its_keys_in_order, 1)
{
    MPI_Info info = info_with("a", "1");
    MPI_Info_set(info, "b", "2");
    MPI_Info_set(info, "c", "three");
    MPI_Info_set(info, "a", "one");
    MPI_Info copy;
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "b");
    CHECK(info_has(info, "a", "one") && info_has(info, "b", NULL) && info_has(copy, "b", "2"));
    char text[MPI_MAX_INFO_KEY];
    int length, flag;
    MPI_Info_get_nkeys(info, &length);
    MPI_Info_get_nthkey(info, 1, text);
    CHECK(length == 2 && strcmp(text, "c") == 0);

    MPI_Info_get(info, "c", 2, text, &flag);
    CHECK(flag && strcmp(text, "th") == 0);
    MPI_Info_get_string(info, "c", &length, text, &flag);
    CHECK(length == 6 && strcmp(text, "t") == 0);
    length = 0;
    MPI_Info_get_string(info, "a", &length, NULL, &flag);
    CHECK_EQUAL(length, 4);
    MPI_Info_get_valuelen(info, "c", &length, &flag);
    CHECK_EQUAL(length, 5);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
}

CASE(info_refuses_bad_arguments, 1)
{
    MPI_Info info = info_with("a", "1");
    MPI_Info environment = MPI_INFO_ENV;
    char *text = case_allocate(MPI_MAX_INFO_VAL + 2, 1);
    memset(text, 'x', MPI_MAX_INFO_VAL + 1);
    CHECK_REFUSED(MPI_Info_set(info, text, "1"), MPI_ERR_INFO_KEY, "key is longer");
    CHECK_REFUSED(MPI_Info_set(info, "", "1"), MPI_ERR_INFO_KEY, "key is empty");
    CHECK_REFUSED(MPI_Info_set(info, "a", text), MPI_ERR_INFO_VALUE, "value is longer");
    CHECK_REFUSED(MPI_Info_delete(info, "b"), MPI_ERR_INFO_NOKEY, "key is \"b\"");
    CHECK_REFUSED(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG, "n is 1");
    CHECK_REFUSED(MPI_Info_free(&environment), MPI_ERR_INFO, "MPI_INFO_ENV");
    MPI_Info_free(&info);
}

CASE(info_describes_the_start, 1)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", size);
    CHECK(info_has(MPI_INFO_ENV, "maxprocs", digits));
    CHECK(!info_has(MPI_INFO_ENV, "command", NULL));
    char *argv[] = {"program", "one", "two", NULL};
    MPI_Info info;
    MPI_Info_create_env(3, argv, &info);
    CHECK(info_has(info, "command", "program") && info_has(info, "argv", "one two"));
    CHECK(info_has(info, "maxprocs", NULL)); /* as before MPI_Init */
    MPI_Info_free(&info);
}

CASE(the_library_describes_itself, 1)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    char host[256];
    int length;
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Volley ", 7) == 0 && length == (int)strlen(text));
    MPI_Get_processor_name(text, &length);
    CHECK(gethostname(host, sizeof host) == 0 && strcmp(text, host) == 0);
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

#ifdef VOLLEY_MPICH_ABI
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
}
#endif
