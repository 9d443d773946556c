/* Beginning and ending MPI. test_runtime_start.py runs these, and checks how the job ends. */
#include "tests/mpi/queries.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void check_phase(bool initialized, bool finalized)
{
    int flag;
    MPI_Initialized(&flag);
    CHECK_EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    CHECK_EQUAL(flag, finalized);
}

static void start(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    size = size_of(WORLD);
}

static int append_letter(MPI_Comm comm, int keyval, void *value, void *state)
{
    check_phase(true, false);
    CHECK_EQUAL(sum_over(WORLD, 1), size);
    CHECK(comm != MPI_COMM_NULL);
    strncat(state, value, 1);
    return MPI_Comm_free_keyval(&keyval);
}

BARE_CASE(finalize_deletes_attributes_while_mpi_works)
{
    check_phase(false, false);
    start();
    check_phase(true, false);
    char order[4] = "";
    char letters[] = "abc";
    for (int i = 0; i < 3; i++) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, append_letter, &key, order);
        MPI_Comm_set_attr(i < 2 ? MPI_COMM_SELF : WORLD, key, &letters[i]);
    }
    MPI_Finalize();
    check_phase(true, true);
    CHECK(strcmp(order, "bac") == 0);
}

BARE_CASE(print_what_the_launcher_says)
{
    start();
    int *appnum, *universe, flag;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &appnum, &flag);
    CHECK(flag);
    MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &universe, &flag);
    CHECK(flag);
    MPI_Comm node = node_comm();
    printf("app %d of %d, %d here\n", *appnum, *universe, size_of(node));
    MPI_Comm_free(&node);
    MPI_Finalize();
}

static void use_a_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    int count;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    CHECK(count >= 2);
    for (int i = 0; i < 2; i++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = sizeof name;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        CHECK_EQUAL(length, strlen(name) + 1);
        MPI_Comm comm = comm_of_set(session, name);
        char digits[16];
        snprintf(digits, sizeof digits, "%d", sum_over(comm, 1));
        MPI_Info info;
        MPI_Session_get_pset_info(session, name, &info);
        CHECK(info_has(info, "mpi_size", digits));
        MPI_Info_free(&info);
        MPI_Comm_free(&comm);
    }
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

BARE_CASE(sessions_open_before_during_and_after_the_world)
{
    use_a_session();
    use_a_session();
    check_phase(false, false);
    start();
    use_a_session();
    MPI_Finalize();
    use_a_session();
}

/* The argument is what a session inherits. */
BARE_CASE(sessions_take_memory_kinds)
{
    const char *key = "mpi_memory_alloc_kinds";
    MPI_Info info = info_with(key, "rocm,system,mpi:win_allocate");
    MPI_Session asking, inheriting;
    MPI_Session_init(info, MPI_ERRORS_RETURN, &asking);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &inheriting);
    MPI_Info_free(&info);
    MPI_Session_get_info(inheriting, &info);
    CHECK(info_has(info, key, case_argument));
    MPI_Info_free(&info);
    MPI_Comm comm = comm_of_set(asking, "mpi://SELF");
    CHECK(comm_has_hint(comm, key, "mpi,system,mpi:win_allocate"));
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&asking);
    MPI_Session_finalize(&inheriting);
}

static int session_error;

static void remember(MPI_Session *session, int *code, ...)
{
    CHECK(session);
    session_error = *code;
}

BARE_CASE(a_session_has_its_handler_from_the_start)
{
    CHECK_EQUAL(class_of(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, NULL)), MPI_ERR_ARG);
    MPI_Errhandler handler;
    MPI_Session session;
    const MPI_Errhandler built_in[] = {MPI_ERRORS_ABORT, MPI_ERRORS_ARE_FATAL, MPI_ERRORS_RETURN};
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        MPI_Session_init(MPI_INFO_NULL, built_in[i], &session);
        MPI_Session_get_errhandler(session, &handler);
        CHECK(handler == built_in[i]);
        MPI_Session_finalize(&session);
    }
    MPI_Group group;
    MPI_Info info = info_with("thread_level", "MPI_THREAD_MANY");
    CHECK_EQUAL(class_of(MPI_Session_init(info, MPI_ERRORS_RETURN, &session)), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
    MPI_Session_create_errhandler(remember, &handler);
    MPI_Session_init(MPI_INFO_NULL, handler, &session);
    MPI_Errhandler_free(&handler);
    int code = MPI_Group_from_session_pset(session, "mpi://NOBODY", &group);
    CHECK(code == session_error && class_of(code) == MPI_ERR_ARG);
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    CHECK_EQUAL(session_error, MPI_ERR_IO);
    MPI_Session_finalize(&session);
}

BARE_CASE(errors_without_an_object_go_to_self_or_else_to_world)
{
    int number;
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Group_size(MPI_GROUP_NULL, &number)), MPI_ERR_GROUP);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Init(NULL, NULL)), MPI_ERR_OTHER);
    MPI_Finalize();
}

BARE_CASE(err_before_during_and_after_the_world)
{
    int number;
    CHECK_EQUAL(class_of(MPI_Comm_rank(WORLD, &number)), MPI_ERR_COMM);
    start();
    CHECK_EQUAL(class_of(MPI_Comm_rank(WORLD, NULL)), MPI_ERR_ARG);
    MPI_Finalize();
    CHECK_EQUAL(class_of(MPI_Finalize()), MPI_ERR_OTHER);
}

/* The last rank does what the argument says, while the others wait for it. */
BARE_CASE(end_badly)
{
    start();
    if (rank < size - 1)
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    else if (strcmp(case_argument, "error") == 0)
        MPI_Send(NULL, 0, MPI_INT, 7, 0, WORLD);
    else if (strcmp(case_argument, "signal") == 0)
        raise(SIGKILL);
    else
        MPI_Abort(WORLD, (int)strtol(case_argument, NULL, 10));
    CHECK(!"the job goes on");
}
