#include "mpi/io/handlers.h"

#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"

/* No handle leads here, so that every other call refuses MPI_FILE_NULL. */
static struct object null_file = {.kind = OBJECT_FILE};

struct object *file_or_default(struct file *file)
{
    if (file)
        return (struct object *)file;
    objects_lock();
    if (!null_file.errhandler)
        null_file.errhandler = OBJECT_FIND(OBJECT_ERRHANDLER, MPI_ERRORS_RETURN);
    objects_unlock();
    return &null_file;
}

/* NULL if HANDLE is neither a file nor MPI_FILE_NULL. */
static struct object *find(MPI_File handle)
{
    return handle == MPI_FILE_NULL ? file_or_default(NULL) : OBJECT_FIND(OBJECT_FILE, handle);
}

int mpi_file_create_errhandler(user_function *file_errhandler_fn, struct errhandler **errhandler)
{
    if (!file_errhandler_fn)
        return fail(MPI_ERR_ARG, "file_errhandler_fn is NULL");
    *errhandler = errhandler_create(OBJECT_FILE, file_errhandler_fn);
    return MPI_SUCCESS;
}

int mpi_file_set_errhandler(MPI_File file, struct errhandler *errhandler)
{
    struct object *object = find(file);
    if (!object)
        return refuse_handle(OBJECT_FILE, "file", false);
    int code = errhandler_set(object, errhandler);
    if (code)
        error_blame(object);
    return code;
}

int mpi_file_get_errhandler(MPI_File file, struct errhandler **errhandler)
{
    struct object *object = find(file);
    if (!object)
        return refuse_handle(OBJECT_FILE, "file", false);
    *errhandler = errhandler_get(object);
    return MPI_SUCCESS;
}

int mpi_file_call_errhandler(MPI_File fh, int errorcode)
{
    struct object *object = find(fh);
    if (!object)
        return refuse_handle(OBJECT_FILE, "fh", false);
    error_invoke(object, "MPI_File_call_errhandler", errorcode);
    return MPI_SUCCESS;
}
