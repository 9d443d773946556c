/* Error handlers, classes and codes. */
#include "tests/mpi/queries.h"

static MPI_Comm seen_comm;
static int seen_code;

static void remember(MPI_Comm *comm, int *code, ...)
{
    seen_comm = *comm;
    seen_code = *code;
}

static bool string_is(int code, const char *expected)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return strcmp(text, expected) == 0 && length == (int)strlen(expected);
}

CASE(a_handler_is_inherited_and_outlives_its_handle, 1)
{
    MPI_Errhandler handler, got;
    MPI_Comm parent, child;
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);
    MPI_Comm_get_errhandler(child, &got);
    CHECK(got == handler);
    MPI_Errhandler_free(&got);

    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    CHECK_REFUSED(MPI_Session_set_errhandler(session, handler), MPI_ERR_ERRHANDLER, "errhandler");
    MPI_Session_finalize(&session);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);

    int code = MPI_Comm_rank(child, NULL);
    CHECK(seen_comm == child && seen_code == code && code <= MPI_ERR_LASTCODE);
    CHECK(string_is(code, "MPI_Comm_rank: rank is NULL"));
    CHECK_EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    CHECK_EQUAL(seen_code, MPI_ERR_IO);
    MPI_Comm_free(&child);
}

CASE(a_code_keeps_its_class_when_its_message_is_forgotten, 1)
{
    case_let_errors_return();
    int old = MPI_Comm_size(MPI_COMM_NULL, &seen_code);
    for (int i = 0; i < 500; i++) {
        int code = MPI_Comm_size(WORLD, NULL);
        CHECK(code <= MPI_ERR_LASTCODE && class_of(code) == MPI_ERR_ARG);
    }
    CHECK_FAILS(old, MPI_ERR_COMM);
    CHECK(string_is(old, "invalid communicator"));
    CHECK_EQUAL(class_of(MPI_T_ERR_INVALID_NAME), MPI_T_ERR_INVALID_NAME);
    CHECK_EQUAL(class_of(MPI_ERR_LASTCODE), MPI_ERR_LASTCODE);
    CHECK_REFUSED(MPI_Error_class(-3, &seen_code), MPI_ERR_ARG, "errorcode is -3");
}

static int last_used_code(void)
{
    int *value;
    int flag;
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &value, &flag);
    CHECK(flag);
    return *value;
}

CASE(programs_add_and_remove_classes_and_codes, 1)
{
    int before = last_used_code();
    int class, code, other;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_IO, &other);
    CHECK(class > MPI_ERR_LASTCODE && last_used_code() == class);
    CHECK(class_of(code) == class && class_of(class) == class && class_of(other) == MPI_ERR_IO);
    CHECK(string_is(code, ""));
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "second");
    CHECK(string_is(code, "second"));

    CHECK_REFUSED(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG, "errorcode");
    CHECK_REFUSED(MPI_Add_error_code(code, &seen_code), MPI_ERR_ARG, "errorclass");
    CHECK_REFUSED(MPI_Remove_error_class(class), MPI_ERR_ARG, "errorclass still has codes");
    CHECK_REFUSED(MPI_Remove_error_code(code), MPI_ERR_ARG, "errorcode still has a string");
    MPI_Remove_error_string(code);
    CHECK(string_is(code, ""));
    MPI_Remove_error_code(code);
    MPI_Remove_error_code(other);
    MPI_Remove_error_class(class);
    CHECK_EQUAL(last_used_code(), before);
    CHECK_REFUSED(MPI_Remove_error_code(code), MPI_ERR_ARG, "errorcode");
}
