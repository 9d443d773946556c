#include "mpi/object/errhandler.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/comm.h"
#include "mpi/object/errors.h"
#include "mpi/object/session.h"

#include <stdlib.h>
#include <string.h>

static struct errhandler errors_are_fatal = {.is_fatal = true};
static struct errhandler errors_abort = {.is_fatal = true};
static struct errhandler errors_return;

__attribute__((constructor)) static void predefine(void)
{
    object_predefine(&errors_are_fatal.object, OBJECT_ERRHANDLER,
                     HANDLE_NUMBER(MPI_ERRORS_ARE_FATAL));
    object_predefine(&errors_abort.object, OBJECT_ERRHANDLER, HANDLE_NUMBER(MPI_ERRORS_ABORT));
    object_predefine(&errors_return.object, OBJECT_ERRHANDLER, HANDLE_NUMBER(MPI_ERRORS_RETURN));
}

static struct errhandler *initial_handler(void)
{
    const char *name = getenv(INITIAL_ERRHANDLER_VARIABLE);
    if (name && strcmp(name, "mpi_errors_return") == 0)
        return &errors_return;
    if (name && strcmp(name, "mpi_errors_abort") == 0)
        return &errors_abort;
    return &errors_are_fatal;
}

static bool is_predefined(const struct errhandler *handler)
{
    return !handler->object.destroy;
}

static void destroy(struct object *object)
{
    language_callback_release(&((struct errhandler *)object)->foreign);
    free(object);
}

struct errhandler *errhandler_create(enum object_kind serves, user_function *function)
{
    struct errhandler *handler = memory_zeroed(1, sizeof *handler);
    object_init(&handler->object, OBJECT_ERRHANDLER, destroy);
    handler->serves = serves;
    handler->function = function;
    return handler;
}

int errhandler_check(const struct errhandler *handler, enum object_kind kind)
{
    if (is_predefined(handler) || handler->serves == kind)
        return MPI_SUCCESS;
    return fail(MPI_ERR_ERRHANDLER, "errhandler was created for another kind of object");
}

int errhandler_set(struct object *object, struct errhandler *handler)
{
    int code = errhandler_check(handler, object->kind);
    if (code)
        return code;
    objects_lock();
    struct errhandler *old = object->errhandler;
    object->errhandler = object_retain(handler);
    object_release(old);
    objects_unlock();
    return MPI_SUCCESS;
}

struct errhandler *errhandler_get(const struct object *object)
{
    objects_lock();
    struct errhandler *handler = object ? object_retain(object->errhandler) : NULL;
    objects_unlock();
    return handler ? handler : initial_handler();
}

void errhandler_inherit(struct object *child, const struct object *parent)
{
    objects_lock();
    object_release(child->errhandler);
    child->errhandler = object_retain(parent->errhandler);
    objects_unlock();
}

void errhandler_call(const struct errhandler *handler, const struct object *object, int *code)
{
    if (is_predefined(handler))
        return;
    uint32_t culprit = object ? object->handle : 0;
    if (handler->call_foreign)
        handler->call_foreign(handler, culprit, *code);
    else
        abi_call_errhandler(handler->function, handler->serves, culprit, code);
}

int mpi_errhandler_free(struct errhandler **errhandler)
{
    if (!object_take_back(&(*errhandler)->object))
        return fail(MPI_ERR_ERRHANDLER, "errhandler has been freed");
    *errhandler = NULL;
    return MPI_SUCCESS;
}

int mpi_comm_create_errhandler(user_function *comm_errhandler_fn, struct errhandler **errhandler)
{
    if (!comm_errhandler_fn)
        return fail(MPI_ERR_ARG, "comm_errhandler_fn is NULL");
    *errhandler = errhandler_create(OBJECT_COMM, comm_errhandler_fn);
    return MPI_SUCCESS;
}

int mpi_comm_set_errhandler(struct comm *comm, struct errhandler *errhandler)
{
    return errhandler_set(&comm->object, errhandler);
}

int mpi_comm_get_errhandler(struct comm *comm, struct errhandler **errhandler)
{
    *errhandler = errhandler_get(&comm->object);
    return MPI_SUCCESS;
}

int mpi_comm_call_errhandler(struct comm *comm, int errorcode)
{
    error_invoke(&comm->object, "MPI_Comm_call_errhandler", errorcode);
    return MPI_SUCCESS;
}

int mpi_session_create_errhandler(user_function *session_errhandler_fn,
                                  struct errhandler **errhandler)
{
    if (!session_errhandler_fn)
        return fail(MPI_ERR_ARG, "session_errhandler_fn is NULL");
    *errhandler = errhandler_create(OBJECT_SESSION, session_errhandler_fn);
    return MPI_SUCCESS;
}

int mpi_session_set_errhandler(struct session *session, struct errhandler *errhandler)
{
    return errhandler_set(&session->object, errhandler);
}

int mpi_session_get_errhandler(struct session *session, struct errhandler **errhandler)
{
    *errhandler = errhandler_get(&session->object);
    return MPI_SUCCESS;
}

int mpi_session_call_errhandler(struct session *session, int errorcode)
{
    error_invoke(&session->object, "MPI_Session_call_errhandler", errorcode);
    return MPI_SUCCESS;
}
