#include "mpi/object/errors.h"

#include "mpi/object/abi.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/error_codes.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/lost_peer.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    VICTIM_DELAY_SECONDS = 2,
    CALL_NAME_MAX = 64,
};

static _Thread_local struct {
    int class; /* MPI_SUCCESS once it has been raised */
    char text[ERROR_TEXT_SIZE - CALL_NAME_MAX];
    struct object *blamed;
} last_error;

void error_record(int class, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error.text, sizeof last_error.text, format, arguments);
    va_end(arguments);
    last_error.class = class;
}

const char *error_last_text(void)
{
    return last_error.text;
}

void error_blame(struct object *object)
{
    if (!object)
        return;
    struct object *earlier = last_error.blamed;
    last_error.blamed = object_retain(object);
    object_release(earlier);
}

void error_fatal(const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* Not through stderr, which another thread may have locked. */
    if (job.self.size > 0)
        dprintf(STDERR_FILENO, "volley: rank %d: %s\n", job.self.rank, text);
    else
        dprintf(STDERR_FILENO, "volley: %s\n", text);
    wireup_abort(1);
}

/* Before MPI-4.0 these errors went to MPI_COMM_WORLD, and older programs set only its handler. */
static struct object *default_object(void)
{
    struct object *self = OBJECT_FIND(OBJECT_COMM, MPI_COMM_SELF);
    struct object *world = OBJECT_FIND(OBJECT_COMM, MPI_COMM_WORLD);
    objects_lock();
    bool prefers_world = self && world && !self->errhandler && world->errhandler;
    objects_unlock();
    return prefers_world ? world : self;
}

static int deliver(struct object *object, int code, const char *message, bool is_victim)
{
    struct errhandler *handler;
    if (object && object->kind == OBJECT_ERRHANDLER) {
        handler = object_retain(object);
        object = NULL;
    } else {
        handler = errhandler_get(object);
    }
    if (handler->is_fatal) {
        /* A peer's death caused this error, so let the launcher end the job first. That spares the
         * user a line from every surviving rank, and keeps other launchers than ours from blaming
         * one. */
        if (is_victim)
            timing_sleep(NULL, 0, VICTIM_DELAY_SECONDS * SECOND);
        error_fatal("%s", message);
    }
    errhandler_call(handler, object, &code);
    object_release(handler);
    return code;
}

static void describe_code(const char *call, int code, char message[ERROR_TEXT_SIZE])
{
    char text[ERROR_TEXT_SIZE];
    if (!error_code_describe(code, text, sizeof text) || !*text)
        snprintf(text, sizeof text, "error code %d", code);
    snprintf(message, ERROR_TEXT_SIZE, "%s: %.*s", call, (int)sizeof last_error.text, text);
}

int error_raise(struct object *object, const char *call, int class)
{
    struct object *blamed = last_error.blamed;
    int cause = last_error.class;
    last_error.blamed = NULL;
    last_error.class = MPI_SUCCESS;

    bool has_text = cause == class || (cause && class == MPI_ERR_IN_STATUS);
    if (has_text && class == MPI_ERR_ERRHANDLER && abi_description.lacks_errhandler_class)
        class = MPI_ERR_ARG;
    int code = abi_error_out(class);
    char message[ERROR_TEXT_SIZE];
    if (has_text)
        snprintf(message, sizeof message, "%s: %s", call, last_error.text);
    else
        describe_code(call, code, message);
    /* Programs compare with MPI_ERR_IN_STATUS itself. */
    if (has_text && class != MPI_ERR_IN_STATUS)
        code = error_code_create(code, message);

    if (blamed)
        object = blamed;
    code = deliver(object ? object : default_object(), code, message, lost_peer_report());
    object_release(blamed);
    return code;
}

void error_raise_fatally(const char *call, int class)
{
    error_blame(OBJECT_FIND(OBJECT_ERRHANDLER, MPI_ERRORS_ARE_FATAL));
    error_raise(NULL, call, class);
}

void error_invoke(struct object *object, const char *call, int code)
{
    char message[ERROR_TEXT_SIZE];
    describe_code(call, code, message);
    deliver(object, code, message, false);
}
