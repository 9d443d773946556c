/* Performance variables, events and their sources. The standard lets a library have none, and this
 * one has none, since counting would slow every message. So no index, name or handle is valid. */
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

int mpi_t_event_callback_get_info(MPI_T_event_registration event_registration UNUSED,
                                  MPI_T_cb_safety cb_safety UNUSED, MPI_Info *info_used UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_callback_set_info(MPI_T_event_registration event_registration UNUSED,
                                  MPI_T_cb_safety cb_safety UNUSED, MPI_Info info UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_copy(MPI_T_event_instance event_instance UNUSED, void *buffer UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_get_index(const char *name UNUSED, int *event_index UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_NAME);
}

int mpi_t_event_get_info(int event_index UNUSED, char *name UNUSED, int *name_len UNUSED,
                         int *verbosity UNUSED, MPI_Datatype array_of_datatypes[] UNUSED,
                         MPI_Aint array_of_displacements[] UNUSED, int *num_elements UNUSED,
                         MPI_T_enum *enumtype UNUSED, MPI_Info *info UNUSED, char *desc UNUSED,
                         int *desc_len UNUSED, int *bind UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}

int mpi_t_event_get_num(int *num_events)
{
    return tools_answer(num_events, 0);
}

int mpi_t_event_get_source(MPI_T_event_instance event_instance UNUSED, int *source_index UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_get_timestamp(MPI_T_event_instance event_instance UNUSED,
                              MPI_Count *event_timestamp UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_handle_alloc(int event_index UNUSED, void *obj_handle UNUSED, MPI_Info info UNUSED,
                             MPI_T_event_registration *event_registration UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}

int mpi_t_event_handle_free(MPI_T_event_registration event_registration UNUSED,
                            void *user_data UNUSED,
                            MPI_T_event_free_cb_function *free_cb_function UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_handle_get_info(MPI_T_event_registration event_registration UNUSED,
                                MPI_Info *info_used UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_handle_set_info(MPI_T_event_registration event_registration UNUSED,
                                MPI_Info info UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_read(MPI_T_event_instance event_instance UNUSED, int element_index UNUSED,
                     void *buffer UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_register_callback(MPI_T_event_registration event_registration UNUSED,
                                  MPI_T_cb_safety cb_safety UNUSED, MPI_Info info UNUSED,
                                  void *user_data UNUSED,
                                  MPI_T_event_cb_function *event_cb_function UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_event_set_dropped_handler(MPI_T_event_registration event_registration UNUSED,
                                    MPI_T_event_dropped_cb_function *dropped_cb_function UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_pvar_get_index(const char *name UNUSED, int var_class UNUSED, int *pvar_index UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_NAME);
}

int mpi_t_pvar_get_info(int pvar_index UNUSED, char *name UNUSED, int *name_len UNUSED,
                        int *verbosity UNUSED, int *var_class UNUSED, MPI_Datatype *datatype UNUSED,
                        MPI_T_enum *enumtype UNUSED, char *desc UNUSED, int *desc_len UNUSED,
                        int *bind UNUSED, int *readonly UNUSED, int *continuous UNUSED,
                        int *atomic UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}

int mpi_t_pvar_get_num(int *num_pvar)
{
    return tools_answer(num_pvar, 0);
}

int mpi_t_pvar_handle_alloc(MPI_T_pvar_session session UNUSED, int pvar_index UNUSED,
                            void *obj_handle UNUSED, MPI_T_pvar_handle *handle UNUSED,
                            int *count UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}

int mpi_t_pvar_handle_free(MPI_T_pvar_session session UNUSED, MPI_T_pvar_handle *handle UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_pvar_read(MPI_T_pvar_session session UNUSED, MPI_T_pvar_handle handle UNUSED,
                    void *buf UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_pvar_readreset(MPI_T_pvar_session session UNUSED, MPI_T_pvar_handle handle UNUSED,
                         void *buf UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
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

int mpi_t_pvar_write(MPI_T_pvar_session session UNUSED, MPI_T_pvar_handle handle UNUSED,
                     const void *buf UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_HANDLE);
}

int mpi_t_source_get_info(int source_index UNUSED, char *name UNUSED, int *name_len UNUSED,
                          char *desc UNUSED, int *desc_len UNUSED,
                          MPI_T_source_order *ordering UNUSED, MPI_Count *ticks_per_second UNUSED,
                          MPI_Count *max_ticks UNUSED, MPI_Info *info UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}

int mpi_t_source_get_num(int *num_sources)
{
    return tools_answer(num_sources, 0);
}

int mpi_t_source_get_timestamp(int source_index UNUSED, MPI_Count *timestamp UNUSED)
{
    return tools_result(MPI_T_ERR_INVALID_INDEX);
}
