/* The tools interface: performance variables. */
#include "tests/mpi/case.h"

static MPI_T_pvar_session session;

static void begin_session(void)
{
    int provided;
    CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
}

static void end_session(void)
{
    MPI_T_pvar_session_free(&session);
    CHECK(session == MPI_T_PVAR_SESSION_NULL);
    MPI_T_finalize();
}

static MPI_T_pvar_handle handle_of(const char *name, int var_class)
{
    int index;
    int count;
    MPI_T_pvar_handle handle;
    CHECK_EQUAL(MPI_T_pvar_get_index(name, var_class, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQUAL(count, 1);
    return handle;
}

static int value_of(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return (int)value;
}

static void sum_three_ints(void)
{
    MPI_Allreduce(MPI_IN_PLACE, (int[3]){0}, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

CASE(each_performance_variable_is_found_by_its_name, 1)
{
    begin_session();
    int count;
    MPI_T_pvar_get_num(&count);
    CHECK(count > 0);
    for (int index = 0; index < count; index++) {
        char name[64];
        int var_class;
        int found;
        MPI_Datatype type;
        MPI_T_pvar_get_info(index, name, &(int){sizeof name}, NULL, &var_class, &type, NULL, NULL,
                            NULL, NULL, NULL, NULL, NULL);
        CHECK(type == (var_class == MPI_T_PVAR_CLASS_TIMER ? MPI_DOUBLE : MPI_UNSIGNED_LONG_LONG));
        MPI_T_pvar_get_index(name, var_class, &found);
        CHECK_EQUAL(found, index);
    }
    CHECK_EQUAL(MPI_T_pvar_get_index("MPI_Send_calls", MPI_T_PVAR_CLASS_TIMER, &count),
                MPI_T_ERR_INVALID_NAME);
    CHECK_EQUAL(MPI_T_pvar_read(session, MPI_T_PVAR_HANDLE_NULL, &count), MPI_T_ERR_INVALID_HANDLE);
    end_session();
}

CASE(a_performance_variable_counts_while_it_is_started_and_not_paused, 1)
{
    begin_session();
    MPI_T_pvar_handle calls = handle_of("MPI_Allreduce_calls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = handle_of("MPI_Allreduce_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_T_pvar_handle run = handle_of("run_seconds", MPI_T_PVAR_CLASS_TIMER);
    sum_three_ints();
    CHECK_EQUAL(value_of(calls), 0);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    sum_three_ints();
    MPI_Pcontrol(0);
    sum_three_ints();
    MPI_Pcontrol(1);
    MPI_T_pvar_stop(session, bytes);
    sum_three_ints();
    CHECK_EQUAL(value_of(calls), 2);
    CHECK_EQUAL(value_of(bytes), 12);

    double seconds;
    MPI_T_pvar_readreset(session, run, &seconds);
    CHECK(seconds > 0 && seconds < 60);
    MPI_T_pvar_reset(session, calls);
    MPI_T_pvar_write(session, bytes, &(unsigned long long){5});
    sum_three_ints();
    CHECK_EQUAL(value_of(calls), 1);
    CHECK_EQUAL(value_of(bytes), 5);
    CHECK_EQUAL(MPI_T_pvar_handle_free(session, &calls), MPI_SUCCESS);
    CHECK(calls == MPI_T_PVAR_HANDLE_NULL);
    end_session();
}
