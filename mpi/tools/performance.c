/* Performance variables, which are the counters of --profile. Counting slows every call a little,
 * so without that option it begins only when a handle is allocated. There are no events, and
 * tools.table says with which error each call that takes one fails. */
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/counters/counters.h"
#include "mpi/object/abi.h"
#include "mpi/tools/tools.h"
#include "mpi/util/timing.h"

#include <stdio.h>
#include <stdlib.h>

enum measure {
    MEASURE_CALLS,
    MEASURE_SECONDS,
    MEASURE_BYTES,
    MEASURE_COUNT,
};

static const struct {
    const char *suffix;
    const char *help;
} measures[] = {
    [MEASURE_CALLS] = {"calls", "How often this process has called the function."},
    [MEASURE_SECONDS] = {"seconds", "The time in calls of the function that have returned."},
    [MEASURE_BYTES] = {"bytes", "The bytes that calls of the function have sent or accessed."},
};

/* Each call has a variable for each measure, and these two follow. */
enum {
    PVAR_RUN_SECONDS = COUNTED_CALL_COUNT * MEASURE_COUNT,
    PVAR_MPI_SECONDS,
    PVAR_COUNT,
};

struct pvar {
    char name[CALL_NAME_SIZE + 16];
    const char *help;
    enum measure measure;
};

struct MPI_T_pvar_session_t {
    struct list handles; /* under objects_lock */
};

struct MPI_T_pvar_handle_t {
    struct list_link link;
    int index;
    bool is_started;
    uint64_t offset; /* the value, less the counter while it is started */
};

static struct pvar describe(int index)
{
    if (index == PVAR_RUN_SECONDS)
        return (struct pvar){"run_seconds", "The time for which MPI has been initialised.",
                             MEASURE_SECONDS};
    if (index == PVAR_MPI_SECONDS)
        return (struct pvar){"mpi_seconds", "The part of run_seconds with a thread in MPI.",
                             MEASURE_SECONDS};
    enum measure measure = index % MEASURE_COUNT;
    struct pvar pvar = {.help = measures[measure].help, .measure = measure};
    snprintf(pvar.name, sizeof pvar.name, "%s_%s", counters_name(index / MEASURE_COUNT),
             measures[measure].suffix);
    return pvar;
}

static int class_of(enum measure measure)
{
    if (measure == MEASURE_SECONDS)
        return MPI_T_PVAR_CLASS_TIMER;
    return measure == MEASURE_CALLS ? MPI_T_PVAR_CLASS_COUNTER : MPI_T_PVAR_CLASS_AGGREGATE;
}

static uint64_t read_counter(int index)
{
    if (index >= PVAR_RUN_SECONDS) {
        uint64_t run_time;
        uint64_t mpi_time;
        counters_read_times(&run_time, &mpi_time);
        return index == PVAR_RUN_SECONDS ? run_time : mpi_time;
    }
    struct call_counters call = counters_read_call(index / MEASURE_COUNT);
    if (index % MEASURE_COUNT == MEASURE_SECONDS)
        return call.time;
    return index % MEASURE_COUNT == MEASURE_CALLS ? call.count : call.bytes;
}

int mpi_t_pvar_get_num(int *num_pvar)
{
    return tools_answer(num_pvar, PVAR_COUNT);
}

int mpi_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    for (int index = 0; name && index < PVAR_COUNT; index++) {
        struct pvar pvar = describe(index);
        if (text_equal(name, pvar.name) && var_class == class_of(pvar.measure))
            return tools_answer(pvar_index, index);
    }
    return tools_result(MPI_T_ERR_INVALID_NAME);
}

int mpi_t_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                        struct abi_handles *datatype, MPI_T_enum *enumtype, char *desc,
                        int *desc_len, int *bind, int *readonly, int *continuous, int *atomic)
{
    int code = tools_check_index(pvar_index, PVAR_COUNT);
    if (code)
        return code;
    struct pvar pvar = describe(pvar_index);
    tools_store_text(bytes_of(pvar.name), name, name_len);
    tools_store_text(bytes_of(pvar.help), desc, desc_len);
    tools_store(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tools_store(var_class, class_of(pvar.measure));
    tools_store(bind, MPI_T_BIND_NO_OBJECT);
    tools_store(readonly, false);
    tools_store(continuous, false);
    tools_store(atomic, true);
    if (datatype)
        abi_handles_set_type(datatype, 0,
                             pvar.measure == MEASURE_SECONDS ? MPI_DOUBLE : MPI_UNSIGNED_LONG_LONG);
    if (enumtype)
        *enumtype = MPI_T_ENUM_NULL;
    return MPI_SUCCESS;
}

int mpi_t_pvar_session_create(MPI_T_pvar_session *session)
{
    int code = tools_result(session ? MPI_SUCCESS : MPI_T_ERR_INVALID);
    if (session && !code)
        *session = memory_zeroed(1, sizeof **session);
    return code;
}

int mpi_t_pvar_session_free(MPI_T_pvar_session *session)
{
    if (!session || *session == MPI_T_PVAR_SESSION_NULL)
        return tools_result(MPI_T_ERR_INVALID_SESSION);
    LIST_EACH (handle, &(*session)->handles, struct MPI_T_pvar_handle_t, link)
        free(handle);
    free(*session);
    *session = MPI_T_PVAR_SESSION_NULL;
    return tools_result(MPI_SUCCESS);
}

int mpi_t_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle UNUSED,
                            MPI_T_pvar_handle *handle, int *count)
{
    if (session == MPI_T_PVAR_SESSION_NULL || !handle)
        return tools_result(handle ? MPI_T_ERR_INVALID_SESSION : MPI_T_ERR_INVALID);
    int code = tools_check_index(pvar_index, PVAR_COUNT);
    if (code)
        return code;
    counters_switch_on();
    *handle = memory_zeroed(1, sizeof **handle);
    (*handle)->index = pvar_index;
    objects_lock();
    list_append(&session->handles, &(*handle)->link);
    objects_unlock();
    tools_store(count, 1);
    return MPI_SUCCESS;
}

/* What a call does to a handle, in this order. */
struct pvar_action {
    void *result;
    bool resets;
    const void *value;
    bool starts;
    bool stops;
    bool frees;
    bool takes_all_handles;
};

static void apply(MPI_T_pvar_handle handle, const struct pvar_action *action)
{
    bool is_time = describe(handle->index).measure == MEASURE_SECONDS;
    uint64_t counter = read_counter(handle->index);
    uint64_t value = handle->offset + (handle->is_started ? counter : 0);
    if (action->result && is_time)
        *(double *)action->result = (double)value / SECOND;
    else if (action->result)
        *(unsigned long long *)action->result = value;
    if (action->resets)
        value = 0;
    if (action->value && is_time)
        value = (uint64_t)(*(const double *)action->value * SECOND);
    else if (action->value)
        value = *(const unsigned long long *)action->value;
    handle->is_started = (handle->is_started || action->starts) && !action->stops;
    handle->offset = value - (handle->is_started ? counter : 0);
}

static int act(MPI_T_pvar_session session, MPI_T_pvar_handle wanted, struct pvar_action action)
{
    if (session == MPI_T_PVAR_SESSION_NULL || tools_result(MPI_SUCCESS))
        return tools_result(MPI_T_ERR_INVALID_SESSION);
    bool is_all = action.takes_all_handles && wanted == MPI_T_PVAR_ALL_HANDLES;
    int code = is_all ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
    objects_lock();
    LIST_EACH (handle, &session->handles, struct MPI_T_pvar_handle_t, link) {
        if (!is_all && handle != wanted)
            continue;
        code = MPI_SUCCESS;
        apply(handle, &action);
        if (action.frees) {
            list_remove(&session->handles, &handle->link);
            free(handle);
        }
    }
    objects_unlock();
    return code;
}

int mpi_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    if (!handle)
        return tools_result(MPI_T_ERR_INVALID_HANDLE);
    int code = act(session, *handle, (struct pvar_action){.frees = true});
    if (!code)
        *handle = MPI_T_PVAR_HANDLE_NULL;
    return code;
}

int mpi_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, (struct pvar_action){.starts = true, .takes_all_handles = true});
}

int mpi_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, (struct pvar_action){.stops = true, .takes_all_handles = true});
}

int mpi_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, (struct pvar_action){.resets = true, .takes_all_handles = true});
}

int mpi_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    if (!buf)
        return tools_result(MPI_T_ERR_INVALID);
    return act(session, handle, (struct pvar_action){.result = buf});
}

int mpi_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    if (!buf)
        return tools_result(MPI_T_ERR_INVALID);
    return act(session, handle, (struct pvar_action){.result = buf, .resets = true});
}

int mpi_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
    if (!buf)
        return tools_result(MPI_T_ERR_INVALID);
    return act(session, handle, (struct pvar_action){.value = buf});
}

int mpi_t_event_get_num(int *num_events)
{
    return tools_answer(num_events, 0);
}

int mpi_t_source_get_num(int *num_sources)
{
    return tools_answer(num_sources, 0);
}
