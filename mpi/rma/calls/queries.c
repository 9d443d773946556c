/* What can be asked of a window, and its attributes, name and error handler. */
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/object_name.h"
#include "mpi/rma/window.h"

#include <stdio.h>
#include <stdlib.h>

int mpi_win_get_group(struct win *win, struct group **group)
{
    *group = object_retain(win->comm->group);
    return MPI_SUCCESS;
}

static int first_with_memory(const struct win *win)
{
    for (int rank = 0; rank < win->size; rank++)
        if (win->targets[rank].size > 0)
            return rank;
    return 0;
}

/* Memory that loads and stores do not reach has the size 0. */
int mpi_win_shared_query(struct win *win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                         void *baseptr)
{
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return fail(MPI_ERR_RMA_FLAVOR, "win is dynamic");
    int code = window_check_rank(win, rank, "rank");
    if (code)
        return code;
    const struct target *target =
        &win->targets[rank == MPI_PROC_NULL ? first_with_memory(win) : rank];
    *size = (MPI_Aint)target->mapped_size;
    *disp_unit = target->disp_unit;
    *(void **)baseptr = target->reach == REACH_MAPPED ? target->base : NULL;
    return MPI_SUCCESS;
}

int mpi_win_create_keyval(user_function *win_copy_attr_fn UNUSED, user_function *win_delete_attr_fn,
                          int *win_keyval, void *extra_state)
{
    *win_keyval = keyval_create(OBJECT_WIN, NULL, win_delete_attr_fn, extra_state);
    return MPI_SUCCESS;
}

int mpi_win_free_keyval(int *win_keyval)
{
    return keyval_free(OBJECT_WIN, win_keyval);
}

int mpi_win_set_attr(struct win *win, int win_keyval, void *attribute_val)
{
    return attributes_set(&win->object, &win->attributes, win_keyval,
                          (struct attribute_value){.bits = attribute_val});
}

int mpi_win_get_attr(struct win *win, int win_keyval, void *attribute_val, int *flag)
{
    void **value = attribute_val;
    switch (win_keyval) {
    case MPI_WIN_BASE:
        *value = window_own_target(win)->base;
        break;
    case MPI_WIN_SIZE:
        *value = &window_own_target(win)->size;
        break;
    case MPI_WIN_DISP_UNIT:
        *value = &win->narrow_disp_unit;
        break;
    case MPI_WIN_CREATE_FLAVOR:
        *value = &win->flavor;
        break;
    case MPI_WIN_MODEL:
        *value = &win->model;
        break;
    default:
        return attributes_get(&win->object, &win->attributes, win_keyval, attribute_val, flag);
    }
    *flag = true;
    return MPI_SUCCESS;
}

int mpi_win_delete_attr(struct win *win, int win_keyval)
{
    return attributes_delete(&win->object, &win->attributes, win_keyval);
}

int mpi_win_set_name(struct win *win, const char *win_name)
{
    object_name_set(&win->name, win_name);
    return MPI_SUCCESS;
}

/* The null handle has a name too. */
int mpi_win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
    const struct win *found = OBJECT_FIND(OBJECT_WIN, win);
    if (!found && win != MPI_WIN_NULL)
        return refuse_handle(OBJECT_WIN, "win", false);
    *resultlen = object_name_report(found ? found->name : "MPI_WIN_NULL", win_name);
    return MPI_SUCCESS;
}

int mpi_win_create_errhandler(user_function *win_errhandler_fn, struct errhandler **errhandler)
{
    if (!win_errhandler_fn)
        return fail(MPI_ERR_ARG, "win_errhandler_fn is NULL");
    *errhandler = errhandler_create(OBJECT_WIN, win_errhandler_fn);
    return MPI_SUCCESS;
}

int mpi_win_set_errhandler(struct win *win, struct errhandler *errhandler)
{
    return errhandler_set(&win->object, errhandler);
}

int mpi_win_get_errhandler(struct win *win, struct errhandler **errhandler)
{
    *errhandler = errhandler_get(&win->object);
    return MPI_SUCCESS;
}

int mpi_win_call_errhandler(struct win *win, int errorcode)
{
    error_invoke(&win->object, "MPI_Win_call_errhandler", errorcode);
    return MPI_SUCCESS;
}
