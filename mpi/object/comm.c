/* The life of a communicator, and what can be asked of one. */
#include "mpi/object/comm.h"
#include "mpi/object/object_name.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/recycler.h"

#include <stdlib.h>

/* Keeps apart the contexts that come about in different ways. */
enum context_origin {
    ORIGIN_CHILD = 1,
    ORIGIN_DERIVED,
    ORIGIN_DRAWN,
    ORIGIN_INTERNAL,
};

static struct recycler recycler;

void comm_init(struct comm *comm, struct group *group, uint64_t context, struct vci *vci)
{
    comm->context = context / CONTEXT_USE_COUNT * CONTEXT_USE_COUNT;
    comm->rank = group->rank;
    comm->size = group->size;
    comm->group = object_retain(group);
    comm->peers = object_retain(group);
    comm->vci = vci;
}

void comm_strip(struct comm *comm)
{
    for (int purpose = 0; purpose < PURPOSE_COUNT; purpose++) {
        object_release(comm->internal[purpose]);
        comm->internal[purpose] = NULL;
    }
    for (struct comm_slot *slot = comm->slots; slot < comm->slots + COMM_SLOT_COUNT; slot++) {
        if (slot->hooks)
            slot->hooks->destroy(comm);
        *slot = (struct comm_slot){0};
    }
    object_release(comm->object.errhandler);
    comm->object.errhandler = NULL;
    free(comm->name);
    free(comm->asserted_kinds);
    comm->name = comm->asserted_kinds = NULL;
}

static void destroy(struct object *object)
{
    struct comm *comm = (struct comm *)object;
    comm_strip(comm);
    free(comm->peer_vcis);
    object_release(comm->local);
    object_release(comm->group);
    object_release(comm->peers);
    object_release(comm->session);
    recycler_give(&recycler, comm);
}

struct comm *comm_allocate(const struct comm *parent, struct group *group, struct group *remote,
                           uint64_t context, struct vci *vci)
{
    struct comm *comm = recycler_take(&recycler, sizeof *comm);
    *comm = (struct comm){0};
    object_init(&comm->object, OBJECT_COMM, destroy);
    comm_init(comm, group, context, vci);
    comm->session = object_retain(parent ? parent->session : group->session);
    if (parent)
        errhandler_inherit(&comm->object, &parent->object);
    if (remote) {
        object_release(comm->peers);
        comm->peers = object_retain(remote);
        comm->local = comm_derive(comm, group, group_hash_member(group, 0));
    }
    return comm;
}

/* One that the user never sees, and that so keeps us connected to no other job. */
static struct comm *create_hidden(const struct comm *parent, struct group *group,
                                  struct group *remote, enum context_origin origin, uint64_t salt)
{
    uint64_t context = hash_add(hash_add(parent->context, origin), salt);
    struct comm *comm = comm_allocate(parent, group, remote, context, parent->vci);
    if (!parent->peer_vcis)
        return comm;
    uint8_t *peer_vcis = memory_zeroed(group->size, 1);
    for (int rank = 0; rank < group->size; rank++) {
        int peer = group_peer(group, rank);
        peer_vcis[rank] =
            parent->peer_vcis[group == parent->group ? rank : group_rank_of(parent->group, peer)];
    }
    comm->peer_vcis = peer_vcis;
    return comm;
}

struct comm *comm_derive(const struct comm *parent, struct group *group, uint64_t salt)
{
    return create_hidden(parent, group, NULL, ORIGIN_DERIVED, salt);
}

struct comm *comm_internal(struct comm *comm, enum comm_purpose purpose)
{
    struct comm **copy = &comm->internal[purpose];
    if (!*copy) {
        struct group *remote = comm_is_inter(comm) ? comm->peers : NULL;
        *copy = create_hidden(comm, comm->group, remote, ORIGIN_INTERNAL, purpose);
        (*copy)->serves = comm;
    }
    return *copy;
}

void comm_set_vcis(struct comm *comm, struct vci *vci, uint8_t *peer_vcis)
{
    free(comm->peer_vcis);
    comm->vci = vci;
    comm->peer_vcis = peer_vcis;
}

/* Those of one parent follow each other, which lets freed_comms.h record many in little room. */
uint64_t comm_next_context(struct comm *parent)
{
    return hash_add(parent->context, ORIGIN_CHILD) + parent->children++ * CONTEXT_USE_COUNT;
}

uint64_t comm_draw_context(void)
{
    static _Atomic uint64_t count;
    return hash_add(hash_add(hash_add(job.id, job.self.rank), ORIGIN_DRAWN), ++count);
}

int comm_check_intra(const struct comm *comm, const char *name)
{
    if (comm_is_inter(comm))
        return fail(MPI_ERR_COMM, "%s is an intercommunicator", name);
    return MPI_SUCCESS;
}

int comm_check_inter(const struct comm *comm, const char *name)
{
    if (!comm_is_inter(comm))
        return fail(MPI_ERR_COMM, "%s is not an intercommunicator", name);
    return MPI_SUCCESS;
}

int mpi_comm_group(struct comm *comm, struct group **group)
{
    *group = object_retain(comm->group);
    return MPI_SUCCESS;
}

int mpi_comm_test_inter(struct comm *comm, int *flag)
{
    *flag = comm_is_inter(comm);
    return MPI_SUCCESS;
}

int mpi_comm_remote_size(struct comm *comm, int *size)
{
    int code = comm_check_inter(comm, "comm");
    if (!code)
        *size = comm->peers->size;
    return code;
}

int mpi_comm_remote_group(struct comm *comm, struct group **group)
{
    int code = comm_check_inter(comm, "comm");
    if (!code)
        *group = object_retain(comm->peers);
    return code;
}

int mpi_comm_compare(struct comm *comm1, struct comm *comm2, int *result)
{
    int local = group_compare(comm1->group, comm2->group);
    int remote = group_compare(comm1->peers, comm2->peers);
    if (comm1 == comm2)
        *result = MPI_IDENT;
    else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
        *result = MPI_UNEQUAL;
    else
        *result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
    return MPI_SUCCESS;
}

int mpi_comm_set_name(struct comm *comm, const char *comm_name)
{
    object_name_set(&comm->name, comm_name);
    return MPI_SUCCESS;
}

/* The null handle has a name too. */
int mpi_comm_get_name(MPI_Comm comm, char *comm_name, int *resultlen)
{
    const struct comm *found = OBJECT_FIND(OBJECT_COMM, comm);
    if (!found && comm != MPI_COMM_NULL)
        return refuse_handle(OBJECT_COMM, "comm", false);
    *resultlen = object_name_report(found ? found->name : "MPI_COMM_NULL", comm_name);
    return MPI_SUCCESS;
}
