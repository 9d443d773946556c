#include "mpi/init/world.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/dynamic/parent.h"
#include "mpi/init/runtime.h"
#include "mpi/object/abi.h"
#include "mpi/object/comm.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/waiting.h"
#include "mpi/wireup/wireup.h"

static _Atomic enum {
    WORLD_NOT_STARTED,
    WORLD_OPEN,
    WORLD_FINALIZED,
} state;

static struct comm world;
static struct comm self;
static pthread_t main_thread;
static int thread_level;

const char *world_thread_level_name(void)
{
    return threads_level_name(thread_level);
}

bool world_is_open(void)
{
    return state == WORLD_OPEN;
}

static void predefine(struct comm *comm, MPI_Comm handle, const char *name, int first, int size)
{
    struct group *group = group_create_run(NULL, first, size);
    uint64_t context = hash_add(hash_add(job.id, hash_bytes(bytes_of(name))), first);
    comm_init(comm, group, context, vci_default);
    comm->name = text_copy(name);
    object_predefine(&comm->object, OBJECT_COMM, HANDLE_NUMBER(handle));
    object_release(group);
}

int mpi_init_thread(int *argc UNUSED, char ***argv UNUSED, int required, int *provided)
{
    if (state != WORLD_NOT_STARTED)
        return fail(MPI_ERR_OTHER, "MPI has been %s already",
                    state == WORLD_OPEN ? "initialised" : "finalised");
    if (!threads_level_name(required))
        return fail(MPI_ERR_ARG, "required is %d, which is no level of thread support",
                    abi_thread_level_out(required));
    if (required == MPI_THREAD_MULTIPLE)
        threads_allow_multiple();
    struct error err;
    if (runtime_open(&err) < 0)
        return fail(MPI_ERR_OTHER, "%s", err.text);
    predefine(&world, MPI_COMM_WORLD, "MPI_COMM_WORLD", 0, job.self.size);
    predefine(&self, MPI_COMM_SELF, "MPI_COMM_SELF", job.self.rank, 1);
    main_thread = pthread_self();
    *provided = thread_level = required;
    state = WORLD_OPEN;
    return parent_connect(&world);
}

int mpi_init(int *argc, char ***argv)
{
    int provided;
    return mpi_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

/* The callbacks may use all of MPI. */
static int delete_attributes(void)
{
    int code = attributes_delete_all(&self.object, &self.attributes);
    if (!code)
        code = attributes_delete_all(&world.object, &world.attributes);
    for (size_t i = 0; i < COUNT_OF(objects_predefined[OBJECT_DATATYPE]) && !code; i++) {
        struct datatype *type = (struct datatype *)objects_predefined[OBJECT_DATATYPE][i];
        if (type)
            code = attributes_delete_all(&type->object, &type->attributes);
    }
    return code;
}

static int check_open(void)
{
    if (state == WORLD_OPEN)
        return MPI_SUCCESS;
    return fail(MPI_ERR_OTHER, "MPI has %s",
                state == WORLD_NOT_STARTED ? "not been initialised" : "been finalised already");
}

/* A peer may be held up by a send on a stream for which nobody here waits. */
static bool poll_streams(struct task *task UNUSED)
{
    return vcis_poll_shared(UINT64_MAX << VCI_FIRST_SPARE);
}

static int closing_barrier(void)
{
    struct task task = {.advance = poll_streams};
    failures_expect_exits();
    vci_lock(vci_default);
    vci_add_task(vci_default, &task);
    vci_unlock(vci_default);
    int code = mpi_barrier(comm_internal(&world, PURPOSE_END), BLOCKING);
    vci_lock(vci_default);
    vci_remove_task(vci_default, &task);
    vci_unlock(vci_default);
    return code;
}

int mpi_finalize(void)
{
    int code;
    if ((code = check_open()) || (code = delete_attributes()) || (code = closing_barrier()))
        return code;
    runtime_close(true);
    object_withdraw(&world.object);
    object_withdraw(&self.object);
    comm_strip(&world);
    comm_strip(&self);
    state = WORLD_FINALIZED;
    return MPI_SUCCESS;
}

int mpi_initialized(int *flag)
{
    *flag = state != WORLD_NOT_STARTED;
    return MPI_SUCCESS;
}

int mpi_finalized(int *flag)
{
    *flag = state == WORLD_FINALIZED;
    return MPI_SUCCESS;
}

/* Outside the world model there are only sessions, and any thread may use those. */
int mpi_query_thread(int *provided)
{
    *provided = state == WORLD_OPEN ? thread_level : MPI_THREAD_MULTIPLE;
    return MPI_SUCCESS;
}

int mpi_is_thread_main(int *flag)
{
    *flag = state != WORLD_NOT_STARTED && pthread_equal(main_thread, pthread_self());
    return MPI_SUCCESS;
}

int mpi_abort(struct comm *comm UNUSED, int errorcode)
{
    background_send_before_exit();
    wireup_abort(errorcode);
}
