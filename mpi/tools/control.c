/* Control variables and their choices. A handle of either kind is an entry of cvar_table. */
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/abi.h"
#include "mpi/object/checks.h"
#include "mpi/tools/tools.h"
#include "mpi/util/cvars.h"

#include <stdio.h>
#include <stdlib.h>

#define PREFIX "MPIR_CVAR_"

enum {
    TEXT_MAX = 256
};

static const struct cvar *cvar_of(const void *handle)
{
    for (size_t i = 0; i < cvar_count; i++)
        if (handle == &cvar_table[i])
            return &cvar_table[i];
    return NULL;
}

static void store_name(const struct cvar *cvar, char *name, int *name_len)
{
    char *full = text_format(PREFIX "%s", cvar->name);
    tools_store_text(bytes_of(full), name, name_len);
    free(full);
}

int mpi_t_cvar_get_num(int *num_cvar)
{
    return tools_answer(num_cvar, (int)cvar_count);
}

int mpi_t_cvar_get_index(const char *name, int *cvar_index)
{
    const char *rest = name ? text_after(name, PREFIX) : NULL;
    for (size_t i = 0; rest && i < cvar_count; i++)
        if (text_equal(rest, cvar_table[i].name))
            return tools_answer(cvar_index, (int)i);
    return tools_result(MPI_T_ERR_INVALID_NAME);
}

int mpi_t_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
                        struct abi_handles *datatype, MPI_T_enum *enumtype, char *desc,
                        int *desc_len, int *bind, int *scope)
{
    int code = tools_check_index(cvar_index, cvar_count);
    if (code)
        return code;
    const struct cvar *cvar = &cvar_table[cvar_index];
    store_name(cvar, name, name_len);
    tools_store_text(bytes_of(cvar->help), desc, desc_len);
    tools_store(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tools_store(bind, MPI_T_BIND_NO_OBJECT);
    tools_store(scope, MPI_T_SCOPE_ALL_EQ);
    if (datatype)
        abi_handles_set_type(datatype, 0, cvar->number ? MPI_INT : MPI_CHAR);
    if (enumtype)
        *enumtype = cvar->choices ? (MPI_T_enum)cvar : MPI_T_ENUM_NULL;
    return MPI_SUCCESS;
}

int mpi_t_cvar_handle_alloc(int cvar_index, void *obj_handle UNUSED, MPI_T_cvar_handle *handle,
                            int *count)
{
    int code = tools_check_index(cvar_index, cvar_count);
    if (code)
        return code;
    if (!handle)
        return MPI_T_ERR_INVALID;
    *handle = (MPI_T_cvar_handle)&cvar_table[cvar_index];
    return tools_answer(count, cvar_table[cvar_index].number ? 1 : TEXT_MAX);
}

int mpi_t_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    if (!handle || !cvar_of(*handle))
        return tools_result(MPI_T_ERR_INVALID_HANDLE);
    *handle = MPI_T_CVAR_HANDLE_NULL;
    return tools_result(MPI_SUCCESS);
}

int mpi_t_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
    const struct cvar *cvar = cvar_of(handle);
    if (!cvar || !buf)
        return tools_result(cvar ? MPI_T_ERR_INVALID : MPI_T_ERR_INVALID_HANDLE);
    if (cvar->number)
        return tools_answer(buf, *cvar->number);
    snprintf(buf, TEXT_MAX, "%s", *cvar->text);
    return tools_result(MPI_SUCCESS);
}

/* Once MPI runs, ranks have laid out their shared memory and their credit by these values. */
int mpi_t_cvar_write(MPI_T_cvar_handle handle, const void *buf)
{
    const struct cvar *cvar = cvar_of(handle);
    if (!cvar)
        return tools_result(MPI_T_ERR_INVALID_HANDLE);
    if (library_has_started)
        return tools_result(MPI_T_ERR_CVAR_SET_NEVER);
    if (!buf || (cvar->number && !cvar_allows(cvar, *(const int *)buf)))
        return tools_result(MPI_T_ERR_INVALID);
    int code = tools_result(MPI_SUCCESS);
    if (!code && cvar->number)
        *cvar->number = *(const int *)buf;
    else if (!code)
        cvar_set_text(cvar, buf);
    return code;
}

int mpi_t_enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len)
{
    const struct cvar *cvar = cvar_of(enumtype);
    if (!cvar || !cvar->choices)
        return tools_result(MPI_T_ERR_INVALID_HANDLE);
    int count = 0;
    while (cvar_allows(cvar, count))
        count++;
    store_name(cvar, name, name_len);
    return tools_answer(num, count);
}

int mpi_t_enum_get_item(MPI_T_enum enumtype, int index, int *value, char *name, int *name_len)
{
    const struct cvar *cvar = cvar_of(enumtype);
    if (!cvar || !cvar->choices)
        return tools_result(MPI_T_ERR_INVALID_HANDLE);
    if (!cvar_allows(cvar, index))
        return tools_result(MPI_T_ERR_INVALID_INDEX);
    struct bytes rest = bytes_of(cvar->choices);
    for (int i = 0; i < index; i++)
        bytes_split(&rest, ',');
    tools_store_text(bytes_split(&rest, ','), name, name_len);
    return tools_answer(value, index);
}
