/* MPI_Session_init and the other calls on a session. */
#include "mpi/object/session.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/init/runtime.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/info.h"
#include "mpi/object/memory_kinds.h"
#include "mpi/object/process_sets.h"
#include "mpi/p2p/calls/buffered.h"

#include <stdlib.h>

static void destroy(struct object *object)
{
    struct session *session = (struct session *)object;
    send_buffer_drop(session->buffer);
    object_release(object->errhandler);
    free(session->memory_kinds);
    free(session);
}

static int check_thread_level(struct info *info)
{
    char *level = info_get(info, "thread_level");
    int code = MPI_SUCCESS;
    if (level && !threads_is_level_name(level))
        code = fail(MPI_ERR_INFO_VALUE, "thread_level is \"%s\", which is no level of support",
                    text_excerpt(bytes_of(level)).text);
    free(level);
    return code;
}

int mpi_session_init(struct info *info, struct errhandler *errhandler, struct session **session)
{
    int code;
    if ((code = errhandler_check(errhandler, OBJECT_SESSION)) || (code = check_thread_level(info)))
        return code;
    /* Each session may have a thread of its own, whatever level it asks for. */
    threads_allow_multiple();
    struct error err;
    if (runtime_open(&err) < 0)
        return fail(MPI_ERR_OTHER, "%s", err.text);
    struct session *created = *session = memory_zeroed(1, sizeof *created);
    object_init(&created->object, OBJECT_SESSION, destroy);
    char *requested = info_get(info, MEMORY_KINDS_KEY);
    created->memory_kinds = memory_kinds_grant(requested);
    free(requested);
    return errhandler_set(&created->object, errhandler);
}

static int check_open(const struct session *session)
{
    return session->finalized ? fail(MPI_ERR_SESSION, "session has been finalised") : MPI_SUCCESS;
}

int mpi_session_finalize(struct session **session)
{
    struct session *ended = *session;
    int code = check_open(ended);
    if (!code && ended->buffer)
        code = mpi_session_flush_buffer(ended);
    if (code)
        return code;
    ended->finalized = true;
    runtime_close(false);
    object_release(ended);
    *session = NULL;
    return MPI_SUCCESS;
}

int mpi_session_get_info(struct session *session, struct info **info_used)
{
    *info_used = info_create();
    info_set(*info_used, "thread_level", "MPI_THREAD_MULTIPLE");
    info_set(*info_used, MEMORY_KINDS_KEY, session->memory_kinds);
    return MPI_SUCCESS;
}

int mpi_session_get_num_psets(struct session *session, struct info *info UNUSED, int *npset_names)
{
    *npset_names = process_set_count();
    return check_open(session);
}

int mpi_session_get_nth_pset(struct session *session, struct info *info UNUSED, int n,
                             int *pset_len, char *pset_name)
{
    int code;
    if ((code = check_open(session)) ||
        (code = check_array(pset_name, "pset_name", *pset_len, "pset_len")))
        return code;
    if (n < 0 || n >= process_set_count())
        return fail(MPI_ERR_ARG, "n is %d, but there are %d process sets", n, process_set_count());
    string_report(process_set_name(n), pset_name, pset_len);
    return MPI_SUCCESS;
}

int mpi_group_from_session_pset(struct session *session, const char *pset_name,
                                struct group **newgroup)
{
    int code = check_open(session);
    if (code)
        return code;
    *newgroup = process_set_group(session, pset_name);
    if (!*newgroup)
        return fail(MPI_ERR_ARG, "pset_name is \"%s\", which names no process set",
                    text_excerpt(bytes_of(pset_name)).text);
    return MPI_SUCCESS;
}

int mpi_session_get_pset_info(struct session *session, const char *pset_name, struct info **info)
{
    struct group *group;
    int code = mpi_group_from_session_pset(session, pset_name, &group);
    if (code)
        return code;
    *info = info_create();
    info_set_number(*info, "mpi_size", group->size);
    object_release(group);
    return MPI_SUCCESS;
}
