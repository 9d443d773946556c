#include "mpi/tools/tools.h"

#include "mpi/api/calls.h"
#include "mpi/util/cvars.h"

#include <stdio.h>

static atomic_int users;

int tools_result(int error)
{
    return users > 0 ? error : MPI_T_ERR_NOT_INITIALIZED;
}

int tools_check_index(int index, size_t count)
{
    return tools_result(index >= 0 && (size_t)index < count ? MPI_SUCCESS
                                                            : MPI_T_ERR_INVALID_INDEX);
}

int tools_answer(int *result, int value)
{
    int code = tools_result(result ? MPI_SUCCESS : MPI_T_ERR_INVALID);
    if (!code)
        tools_store(result, value);
    return code;
}

void tools_store(int *result, int value)
{
    if (result)
        *result = value;
}

void tools_store_text(struct bytes text, char *buffer, int *length)
{
    if (!length)
        return;
    int needed = (int)text.len + 1;
    bool has_room = buffer && *length > 0;
    if (has_room)
        snprintf(buffer, *length, "%.*s", (int)text.len, text.data);
    if (!has_room || needed < *length)
        *length = needed;
}

int mpi_t_init_thread(int required, int *provided)
{
    struct error err;
    objects_lock();
    int result = cvars_load(&err);
    objects_unlock();
    if (result < 0) {
        fprintf(stderr, "volley: %s\n", err.text);
        return MPI_T_ERR_CANNOT_INIT;
    }
    users++;
    tools_store(provided, required);
    return MPI_SUCCESS;
}

int mpi_t_finalize(void)
{
    objects_lock();
    int code = tools_result(MPI_SUCCESS);
    if (!code)
        users--;
    objects_unlock();
    return code;
}
