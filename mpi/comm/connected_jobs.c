#include "mpi/comm/connected_jobs.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/finalize.h"

#include <stdlib.h>

struct job_connection {
    struct job_connection *next;
    uint64_t key; /* the same at every member */
    struct group *group;
    struct group *remote; /* may be NULL */
    int comms;
    bool outlasts_comms;
};

/* In the order of their keys. Under objects_lock. */
static struct job_connection *connections;

static struct job_connection **link_to(uint64_t key)
{
    struct job_connection **link = &connections;
    while (*link && (*link)->key < key)
        link = &(*link)->next;
    return link;
}

static void remove_if_unused(struct job_connection *connection)
{
    if (connection->comms > 0 || connection->outlasts_comms)
        return;
    *link_to(connection->key) = connection->next;
    object_release(connection->group);
    object_release(connection->remote);
    free(connection);
}

static struct job_connection *connection_of(const struct comm *comm)
{
    return comm->slots[COMM_SLOT_JOB_CONNECTION].state;
}

/* COMM no longer counts. May be repeated. */
static void forget(struct comm *comm)
{
    struct job_connection *connection = connection_of(comm);
    if (!connection)
        return;
    objects_lock();
    comm->slots[COMM_SLOT_JOB_CONNECTION] = (struct comm_slot){0};
    connection->comms--;
    remove_if_unused(connection);
    objects_unlock();
}

static int stay_connected(struct comm *comm)
{
    objects_lock();
    connection_of(comm)->outlasts_comms = true;
    forget(comm);
    objects_unlock();
    return MPI_SUCCESS;
}

void connected_jobs_add(struct comm *comm)
{
    static const struct comm_slot_hooks hooks = {.free = stay_connected, .destroy = forget};
    if (group_is_domestic(comm->group) && group_is_domestic(comm->peers))
        return;
    struct group *remote = comm_is_inter(comm) ? comm->peers : NULL;
    uint64_t key = group_hash(comm->group) + (remote ? group_hash(remote) : 0);
    objects_lock();
    struct job_connection **link = link_to(key);
    if (!*link || (*link)->key != key) {
        struct job_connection *connection = memory_zeroed(1, sizeof *connection);
        *connection = (struct job_connection){.next = *link,
                                              .key = key,
                                              .group = object_retain(comm->group),
                                              .remote = object_retain(remote)};
        *link = connection;
    }
    comm->slots[COMM_SLOT_JOB_CONNECTION] = (struct comm_slot){*link, &hooks};
    (*link)->comms++;
    objects_unlock();
}

/* All processes go through the connections in the same order, which avoids a deadlock. */
void connected_jobs_part(void)
{
    for (struct job_connection *connection = connections, *next; connection; connection = next) {
        uint64_t context = hash_add(connection->key, hash_bytes(bytes_of("parting")));
        struct comm *comm = comm_create(NULL, connection->group, connection->remote, context);
        /* The end of another job is no failure of ours. */
        mpi_barrier(comm, BLOCKING);
        next = connection->next;
        connection->outlasts_comms = false;
        object_release(comm);
    }
}

static bool has_all(const struct comm *comm, const struct group *group)
{
    int count = group_count_common(group, comm->group);
    if (comm_is_inter(comm))
        count += group_count_common(group, comm->peers);
    return count == group->size;
}

static bool lies_within(const struct job_connection *connection, const struct comm *comm)
{
    return has_all(comm, connection->group) &&
           (!connection->remote || has_all(comm, connection->remote));
}

static bool has_other_comm_within(const struct comm *comm)
{
    bool found = false;
    objects_lock();
    for (const struct job_connection *connection = connections; connection && !found;
         connection = connection->next)
        found = connection->comms > (connection == connection_of(comm)) &&
                lies_within(connection, comm);
    objects_unlock();
    return found;
}

static void disconnect_within(const struct comm *comm)
{
    objects_lock();
    for (struct job_connection *connection = connections, *next; connection; connection = next) {
        next = connection->next;
        if (lies_within(connection, comm)) {
            connection->outlasts_comms = false;
            remove_if_unused(connection);
        }
    }
    objects_unlock();
}

/* Whether *TRUTH holds at any member. Across an intercommunicator, the first round tells each group
 * of the other, and the second of itself. */
static int holds_anywhere(struct comm *comm, int *truth)
{
    for (int round = 0; round < (comm_is_inter(comm) ? 2 : 1); round++) {
        int theirs;
        int code = mpi_allreduce(truth, &theirs, 1, datatype_named(MPI_INT),
                                 OBJECT_FIND(OBJECT_OP, MPI_MAX), comm, BLOCKING);
        if (code)
            return code;
        *truth |= theirs;
    }
    return MPI_SUCCESS;
}

int mpi_comm_disconnect(struct comm **comm)
{
    struct comm *freed = *comm;
    if (!freed->object.destroy || freed->freed)
        return fail(MPI_ERR_COMM, "comm %s", freed->freed ? "has been freed" : "is predefined");
    /* First, since the callbacks may communicate, and may free copies of it. */
    int code = attributes_delete_all(&freed->object, &freed->attributes);
    if (code)
        return code;
    finalize_drain_comm(freed);
    int stays_connected = has_other_comm_within(freed);
    code = holds_anywhere(comm_internal(freed, PURPOSE_END), &stays_connected);
    if (code)
        return code;
    forget(freed);
    if (!stays_connected)
        disconnect_within(freed);
    finalize_close_exited();
    return mpi_comm_free(comm);
}
