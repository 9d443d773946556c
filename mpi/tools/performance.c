/* Performance variables, events and their sources. The standard lets a library have none, and this
 * one has none, since counting would slow every message. So no index, name or handle is valid,
 * and tools.table says with which error each call that takes one fails. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/tools/tools.h"

#include <stdlib.h>

int mpi_t_pvar_session_create(MPI_T_pvar_session *session)
{
    if (!session)
        return tools_result(MPI_T_ERR_INVALID);
    int code = tools_result(MPI_SUCCESS);
    if (!code)
        *session = memory_zeroed(1, 1);
    return code;
}

int mpi_t_pvar_session_free(MPI_T_pvar_session *session)
{
    if (!session || *session == MPI_T_PVAR_SESSION_NULL)
        return tools_result(MPI_T_ERR_INVALID_SESSION);
    free(*session);
    *session = MPI_T_PVAR_SESSION_NULL;
    return tools_result(MPI_SUCCESS);
}

static int act_on_all(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    if (session == MPI_T_PVAR_SESSION_NULL)
        return tools_result(MPI_T_ERR_INVALID_SESSION);
    return tools_result(handle == MPI_T_PVAR_ALL_HANDLES ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_get_num(int *num_events)
{
    return tools_answer(num_events, 0);
}

int mpi_t_pvar_get_num(int *num_pvar)
{
    return tools_answer(num_pvar, 0);
}

int mpi_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act_on_all(session, handle);
}

int mpi_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act_on_all(session, handle);
}

int mpi_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act_on_all(session, handle);
}

int mpi_t_source_get_num(int *num_sources)
{
    return tools_answer(num_sources, 0);
}
