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
static struct job_connection *ties;

static struct job_connection **place_of(uint64_t key)
{
    struct job_connection **place = &ties;
    while (*place && (*place)->key < key)
        place = &(*place)->next;
    return place;
}

static void remove_if_loose(struct job_connection *tie)
{
    if (tie->comms > 0 || tie->outlasts_comms)
        return;
    *place_of(tie->key) = tie->next;
    object_release(tie->group);
    object_release(tie->remote);
    free(tie);
}

static struct job_connection *connection_of(const struct comm *comm)
{
    return comm->slots[COMM_SLOT_JOB_CONNECTION].state;
}

/* COMM no longer counts. May be repeated. */
static void forget(struct comm *comm)
{
    struct job_connection *tie = connection_of(comm);
    if (!tie)
        return;
    objects_lock();
    comm->slots[COMM_SLOT_JOB_CONNECTION] = (struct comm_slot){0};
    tie->comms--;
    remove_if_loose(tie);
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
    struct job_connection **place = place_of(key);
    if (!*place || (*place)->key != key) {
        struct job_connection *tie = memory_zeroed(1, sizeof *tie);
        *tie = (struct job_connection){.next = *place,
                                       .key = key,
                                       .group = object_retain(comm->group),
                                       .remote = object_retain(remote)};
        *place = tie;
    }
    comm->slots[COMM_SLOT_JOB_CONNECTION] = (struct comm_slot){*place, &hooks};
    (*place)->comms++;
    objects_unlock();
}

/* All go in the same order, so no two wait for each other in different ties. */
void connected_jobs_part(void)
{
    for (struct job_connection *tie = ties, *next; tie; tie = next) {
        uint64_t context = hash_add(tie->key, hash_bytes(bytes_of("parting")));
        struct comm *comm = comm_create(NULL, tie->group, tie->remote, context);
        /* The end of another job is no failure of ours. */
        mpi_barrier(comm, BLOCKING);
        next = tie->next;
        tie->outlasts_comms = false;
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

static bool lies_within(const struct job_connection *tie, const struct comm *comm)
{
    return has_all(comm, tie->group) && (!tie->remote || has_all(comm, tie->remote));
}

static bool has_other_comm_within(const struct comm *comm)
{
    bool found = false;
    objects_lock();
    for (const struct job_connection *tie = ties; tie && !found; tie = tie->next)
        found = tie->comms > (tie == connection_of(comm)) && lies_within(tie, comm);
    objects_unlock();
    return found;
}

static void cut_ties_within(const struct comm *comm)
{
    objects_lock();
    for (struct job_connection *tie = ties, *next; tie; tie = next) {
        next = tie->next;
        if (lies_within(tie, comm)) {
            tie->outlasts_comms = false;
            remove_if_loose(tie);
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
    struct comm *left = *comm;
    if (!left->object.destroy || left->freed)
        return fail(MPI_ERR_COMM, "comm %s", left->freed ? "has been freed" : "is predefined");
    /* First, since the callbacks may communicate, and may free copies of it. */
    int code = attributes_delete_all(&left->object, &left->attributes);
    if (code)
        return code;
    finalize_drain_comm(left);
    int stay_tied = has_other_comm_within(left);
    code = holds_anywhere(comm_internal(left, PURPOSE_END), &stay_tied);
    if (code)
        return code;
    forget(left);
    if (!stay_tied)
        cut_ties_within(left);
    finalize_close_exited();
    return mpi_comm_free(comm);
}
