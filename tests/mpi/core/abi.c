/* Values that differ between the ABIs reach the core, and come back, as the program's own. */
#include "tests/mpi/case.h"

#include <stdio.h>
#include <string.h>

/* The core has another meaning for some of these than the program. */
static const int small_negatives[] = {-1, -2, -3, -4, -5};

static const char *named(const char *name, int value)
{
    static char text[64];
    snprintf(text, sizeof text, "%s is %d", name, value);
    return text;
}

CASE(a_refused_rank_or_tag_is_printed_as_it_was_passed, 1)
{
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, false, &ring);
    MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    int flag;
    for (size_t i = 0; i < COUNT_OF(small_negatives); i++) {
        int value = small_negatives[i];
        if (value != MPI_PROC_NULL) {
            CHECK_REFUSED(MPI_Send(NULL, 0, MPI_INT, value, 0, WORLD), MPI_ERR_RANK,
                          named("dest", value));
            CHECK_REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, value, 0, win), MPI_ERR_RANK,
                          named("rank", value));
        }
        if (value != MPI_PROC_NULL && value != MPI_ANY_SOURCE)
            CHECK_REFUSED(MPI_Iprobe(value, 0, WORLD, &flag, MPI_STATUS_IGNORE), MPI_ERR_RANK,
                          named("source", value));
        if (value != MPI_ANY_TAG)
            CHECK_REFUSED(MPI_Iprobe(0, value, WORLD, &flag, MPI_STATUS_IGNORE), MPI_ERR_TAG,
                          named("tag", value));
        CHECK_REFUSED(MPI_Send(NULL, 0, MPI_INT, 0, value, WORLD), MPI_ERR_TAG,
                      named("tag", value));
        CHECK_REFUSED(MPI_Bcast(NULL, 0, MPI_INT, value, WORLD), MPI_ERR_ROOT,
                      named("root", value));
        CHECK_REFUSED(MPI_Cart_coords(ring, value, 1, &flag), MPI_ERR_RANK, named("rank", value));
    }
    MPI_Win_free(&win);
    MPI_Comm_free(&ring);
}

CASE(special_ranks_come_back, 1)
{
    MPI_Status status;
    MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 5, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Waitall(1, &none, &status);
    CHECK(status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG);

    MPI_Comm line;
    MPI_Cart_create(MPI_COMM_SELF, 1, (int[]){1}, (int[]){0}, false, &line);
    int source, dest;
    MPI_Cart_shift(line, 0, 1, &source, &dest);
    CHECK(source == MPI_PROC_NULL && dest == MPI_PROC_NULL);
    MPI_Comm_free(&line);

    MPI_Group_translate_ranks(MPI_GROUP_EMPTY, 1, &source, MPI_GROUP_EMPTY, &dest);
    CHECK_EQUAL(dest, MPI_PROC_NULL);
    int *value, flag;
    MPI_Comm_get_attr(WORLD, MPI_IO, &value, &flag);
    CHECK(flag && *value == MPI_ANY_SOURCE);
}

static int return_the_state(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value;
    return *(int *)state;
}

/* Whichever ABI has a class at that number, and also if none has. */
CASE(a_callbacks_code_comes_back_as_it_is, 1)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int code, keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, return_the_state, &keyval, &code);
    MPI_Comm_set_attr(comm, keyval, NULL);
    for (code = 1100; code > 0; code--)
        CHECK_EQUAL(MPI_Comm_delete_attr(comm, keyval), code);
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&keyval);
    CHECK_EQUAL(keyval, MPI_KEYVAL_INVALID);
}

CASE(classes_have_their_own_strings, 1)
{
    static const struct {
        int class;
        const char *words;
    } classes[] = {
        {MPI_ERR_REQUEST, "invalid request"},
        {MPI_ERR_INTERN, "internal error"},
        {MPI_ERR_UNKNOWN, "unknown error"},
        {MPI_T_ERR_INVALID_ITEM, "invalid item"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        char text[MPI_MAX_ERROR_STRING];
        int length, class;
        MPI_Error_string(classes[i].class, text, &length);
        MPI_Error_class(classes[i].class, &class);
        CHECK(strcmp(text, classes[i].words) == 0 && class == classes[i].class);
    }
}

/* 19 is MPI_DISTRIBUTE_DFLT_DARG in the standard ABI. */
CASE(a_block_length_is_no_constant_of_another_abi, 1)
{
    int length = MPI_DISTRIBUTE_DFLT_DARG == 19 ? 20 : 19;
    MPI_Datatype type;
    MPI_Type_create_darray(2, 0, 1, &(int){length + 1}, (int[]){MPI_DISTRIBUTE_CYCLIC}, &length,
                           (int[]){2}, MPI_ORDER_FORTRAN, MPI_CHAR, &type);
    int type_size, integers[8];
    MPI_Type_size(type, &type_size);
    CHECK_EQUAL(type_size, length);
    MPI_Datatype old;
    MPI_Type_get_contents(type, 8, 0, 1, integers, NULL, &old);
    CHECK(integers[4] == MPI_DISTRIBUTE_CYCLIC && integers[7] == MPI_ORDER_FORTRAN);
    CHECK(old == MPI_CHAR);
    MPI_Type_free(&type);
}

/* There are more requests than an entry point has room for on its stack. */
CASE(long_arrays_of_requests_and_statuses, 1)
{
    enum {
        COUNT = 1000
    };
    MPI_Request *requests = case_allocate(COUNT, sizeof(MPI_Request));
    MPI_Status *statuses = case_allocate(COUNT, sizeof *statuses);
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < COUNT; i++)
        MPI_Send(NULL, 0, MPI_INT, 0, i, MPI_COMM_SELF);
    MPI_Request stale = requests[COUNT - 1];
    MPI_Waitall(COUNT, requests, statuses);
    for (int i = 0; i < COUNT; i++)
        CHECK(requests[i] == MPI_REQUEST_NULL && statuses[i].MPI_TAG == i);
    requests[COUNT - 1] = stale;
    CHECK_REFUSED(MPI_Waitall(COUNT, requests, statuses), MPI_ERR_REQUEST,
                  "[999] is not a request");
}

CASE(the_library_knows_its_abi, 1)
{
    int major, minor;
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
#else
    CHECK(major == -1 && minor == -1);
#endif

    char *tag = memset(case_allocate(MPI_MAX_STRINGTAG_LEN + 2, 1), 'x', MPI_MAX_STRINGTAG_LEN + 1);
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_SELF, &group);
    MPI_Comm comm;
    CHECK_FAILS(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                MPI_ERR_ARG);
    MPI_Comm_create_from_group(group, tag + 1, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

CASE(tools_answer_in_the_programs_constants, 1)
{
    int index, verbosity, bind, scope;
    CHECK_EQUAL(MPI_T_event_get_index("none", &index), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_FUNNELED, &index);
    CHECK_EQUAL(index, MPI_THREAD_FUNNELED);
    CHECK_EQUAL(MPI_T_event_get_index("none", &index), MPI_T_ERR_INVALID_NAME);
    CHECK_EQUAL(MPI_T_source_get_timestamp(0, &(MPI_Count){0}), MPI_T_ERR_INVALID_INDEX);
    MPI_Datatype type;
    MPI_T_cvar_get_info(0, NULL, NULL, &verbosity, &type, NULL, NULL, NULL, &bind, &scope);
    CHECK(type == MPI_INT || type == MPI_CHAR);
    CHECK(verbosity == MPI_T_VERBOSITY_USER_BASIC && bind == MPI_T_BIND_NO_OBJECT);
    CHECK_EQUAL(scope, MPI_T_SCOPE_ALL_EQ);
    MPI_T_finalize();
}
