/* The tools interface: control variables and their categories. */
#include "tests/mpi/case.h"

#include <stdio.h>
#include <string.h>

static void begin_tools(void)
{
    int provided;
    CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
}

static MPI_T_cvar_handle handle_of(const char *name)
{
    int index;
    int count;
    MPI_T_cvar_handle handle;
    CHECK_EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

CASE(each_variable_is_described_and_in_one_category, 1)
{
    int count;
    int categories;
    CHECK_EQUAL(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    begin_tools();
    MPI_T_cvar_get_num(&count);
    MPI_T_category_get_num(&categories);
    int *indices = case_allocate(count, sizeof *indices);
    int listed = 0;
    for (int category = 0; category < categories; category++) {
        int members;
        MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &members, NULL, NULL);
        MPI_T_category_get_cvars(category, count - listed, &indices[listed]);
        listed += members;
    }
    CHECK(count > 0 && listed == count);
    for (int i = 0; i < count; i++) {
        char name[128];
        int name_length = sizeof name;
        int help_length = 0;
        int index;
        MPI_T_cvar_get_info(indices[i], name, &name_length, NULL, NULL, NULL, NULL, &help_length,
                            NULL, NULL);
        CHECK(help_length > 10 && name_length == (int)strlen(name) + 1);
        MPI_T_cvar_get_index(name, &index);
        CHECK_EQUAL(index, i);
    }
    CHECK_EQUAL(MPI_T_cvar_get_index("MPIR_CVAR_NONE", &count), MPI_T_ERR_INVALID_NAME);
    CHECK_EQUAL(MPI_T_category_get_cvars(categories, 1, indices), MPI_T_ERR_INVALID_INDEX);
    MPI_T_finalize();
}

CASE(a_choice_is_an_enumeration, 1)
{
    begin_tools();
    int index;
    int count;
    int value;
    char name[16];
    MPI_T_enum choices;
    MPI_T_cvar_get_index("MPIR_CVAR_BCAST_INTRANODE_TREE_TYPE", &index);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, &choices, NULL, NULL, NULL, NULL);
    MPI_T_enum_get_info(choices, &count, NULL, NULL);
    MPI_T_enum_get_item(choices, 2, &value, name, &(int){sizeof name});
    CHECK(count == 3 && value == 2 && strcmp(name, "knomial_2") == 0);
    MPI_T_finalize();
}

/* With no eager messages, even the smallest send waits for its receive. */
BARE_CASE(a_variable_written_before_mpi_init_takes_effect)
{
    begin_tools();
    MPI_T_cvar_handle limit = handle_of("MPIR_CVAR_SHM_EAGER_LIMIT");
    int value;
    MPI_T_cvar_read(limit, &value);
    printf("%d\n", value);
    CHECK_EQUAL(MPI_T_cvar_write(limit, &(int){-1}), MPI_T_ERR_INVALID);
    CHECK_EQUAL(MPI_T_cvar_write(limit, &(int){0}), MPI_SUCCESS);
    MPI_Init(NULL, NULL);
    CHECK_EQUAL(MPI_T_cvar_write(limit, &value), MPI_T_ERR_CVAR_SET_NEVER);
    MPI_Request request;
    int done;
    MPI_Isend(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Recv(&done, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_T_cvar_handle_free(&limit);
    MPI_T_finalize();
    MPI_Finalize();
}
