/* Joining two groups into an intercommunicator, and merging them. */
#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/api/checks.h"
#include "mpi/p2p/transfer.h"

#include <stdlib.h>

/* The way from one leader to the other. */
struct bridge {
    struct comm *comm;
    int rank;
    int tag;
};

/* What a leader tells the other leader, and then its own group about the other. */
struct greeting {
    uint64_t context;
    uint64_t group_size; /* in bytes */
    int64_t error;       /* a class, which spares the group a wait for ever */
};

static int broadcast(void *data, size_t size, int root, struct comm *comm)
{
    struct datatype *byte = OBJECT_FIND(OBJECT_DATATYPE, MPI_BYTE);
    return mpi_bcast(data, (MPI_Count)size, byte, root, comm, BLOCKING);
}

static int swap(const struct bridge *bridge, struct payload out, struct payload in)
{
    return transfer_exchange(bridge->comm, CONTEXT_PRIVATE, bridge->tag, bridge->rank, out,
                             bridge->rank, in);
}

static int meet(const struct group *group, const struct bridge *bridge, struct greeting *theirs,
                void **their_group)
{
    size_t size;
    void *packed = group_pack(group, &size);
    struct greeting ours = {.context = comm_draw_context(), .group_size = size};
    int code = swap(bridge, payload_bytes(&ours, sizeof ours), payload_bytes(theirs, sizeof ours));
    if (!code) {
        *their_group = memory_zeroed(theirs->group_size, 1);
        code = swap(bridge, payload_bytes(packed, size),
                    payload_bytes(*their_group, theirs->group_size));
    }
    theirs->context += ours.context;
    free(packed);
    return code;
}

/* BRIDGE counts only at the leader, and so does CODE, which is its failure to find one. */
static int join(struct comm *local, int leader, const struct bridge *bridge, int code,
                struct comm **intercomm)
{
    struct greeting theirs = {0};
    void *packed = NULL;
    if (local->rank == leader && !code)
        code = meet(local->group, bridge, &theirs, &packed);
    theirs.error = code;
    int told = broadcast(&theirs, sizeof theirs, leader, local);
    if (told)
        code = told;
    else if (theirs.error && !code)
        code = fail((int)theirs.error, "local_leader could not reach remote_leader");

    if (!code && !packed)
        packed = memory_zeroed(theirs.group_size, 1);
    struct group *remote = NULL;
    if (!code)
        code = broadcast(packed, theirs.group_size, leader, local);
    if (!code)
        code = group_unpack(local->group, packed, theirs.group_size, &remote);
    if (!code && group_count_common(remote, local->group) > 0)
        code = fail(MPI_ERR_COMM, "the local and the remote group overlap");
    if (!code)
        *intercomm = comm_create(local, local->group, remote, theirs.context);
    object_release(remote);
    free(packed);
    return code;
}

static int check_leader(int rank, const char *name, const struct group *group)
{
    if (rank >= 0 && rank < group->size)
        return MPI_SUCCESS;
    return fail(MPI_ERR_RANK, "%s is %d, but its group has ranks 0 to %d", name, rank,
                group->size - 1);
}

static int check_bridge(const struct bridge *bridge, const struct group *local)
{
    if (!bridge->comm)
        return fail(MPI_ERR_COMM, "peer_comm is not a communicator");
    int code = check_leader(bridge->rank, "remote_leader", bridge->comm->peers);
    if (code)
        return code;
    if (group_rank_of(local, group_peer(bridge->comm->peers, bridge->rank)) != MPI_UNDEFINED)
        return fail(MPI_ERR_RANK, "remote_leader is %d, which is in the local group", bridge->rank);
    return check_tag(bridge->tag, "tag");
}

int mpi_intercomm_create(struct comm *local_comm, int local_leader, struct comm *peer_comm,
                         int remote_leader, int tag, struct comm **newintercomm)
{
    int code;
    if ((code = comm_check_intra(local_comm, "local_comm")) ||
        (code = check_leader(local_leader, "local_leader", local_comm->group)))
        return code;
    struct bridge bridge = {peer_comm, remote_leader, tag};
    if (local_comm->rank == local_leader)
        code = check_bridge(&bridge, local_comm->group);
    return join(local_comm, local_leader, &bridge, code, newintercomm);
}

/* An intercommunicator of the two leaders alone. */
static struct comm *connect_leaders(int remote_peer, const char *stringtag)
{
    struct group *local = group_create(&job.self.rank, 1);
    struct group *remote = group_create(&remote_peer, 1);
    uint64_t both = group_hash(local) + group_hash(remote);
    struct comm *comm =
        comm_create(NULL, local, remote, hash_add(hash_bytes(bytes_of(stringtag)), both));
    object_release(local);
    object_release(remote);
    return comm;
}

int mpi_intercomm_create_from_groups(struct group *local_group, int local_leader,
                                     struct group *remote_group, int remote_leader,
                                     const char *stringtag, struct info *info,
                                     struct errhandler *errhandler, struct comm **newintercomm)
{
    if (local_group->size == 0 || (remote_group && remote_group->size == 0))
        return MPI_SUCCESS;
    if (local_group->rank == MPI_UNDEFINED)
        return fail(MPI_ERR_GROUP, "local_group lacks the calling process");
    struct comm *local = NULL;
    int code;
    if ((code = check_leader(local_leader, "local_leader", local_group)) ||
        (code = comm_create_for_group(local_group, stringtag, errhandler, &local)))
        return code;

    struct bridge bridge = {0};
    if (local->rank == local_leader) {
        code = remote_group ? check_leader(remote_leader, "remote_leader", remote_group)
                            : fail(MPI_ERR_GROUP, "remote_group is not a group");
        if (!code && group_count_common(remote_group, local_group) > 0)
            code = fail(MPI_ERR_GROUP, "local_group and remote_group overlap");
        if (!code)
            bridge.comm = connect_leaders(group_peer(remote_group, remote_leader), stringtag);
    }
    code = join(local, local_leader, &bridge, code, newintercomm);
    comm_apply_hints(*newintercomm, info);
    object_release(bridge.comm);
    object_release(local);
    return code;
}

static bool is_named_before(const struct group *a, const struct group *b)
{
    struct peer_name left = peer_name_of(group_peer(a, 0));
    struct peer_name right = peer_name_of(group_peer(b, 0));
    return left.job != right.job ? left.job < right.job : left.rank < right.rank;
}

int mpi_intercomm_merge(struct comm *intercomm, int high, struct comm **newintracomm)
{
    int code = comm_check_inter(intercomm, "intercomm");
    if (code)
        return code;
    uint64_t context = comm_next_context(intercomm);
    int ours = high != 0;
    int theirs;
    code = mpi_allreduce(&ours, &theirs, 1, OBJECT_FIND(OBJECT_DATATYPE, MPI_INT),
                         OBJECT_FIND(OBJECT_OP, MPI_MAX), intercomm, BLOCKING);
    if (code)
        return code;
    const struct group *local = intercomm->group;
    const struct group *remote = intercomm->peers;
    bool local_first = ours != theirs ? theirs : is_named_before(local, remote);
    struct group *group = local_first ? group_union(local, remote) : group_union(remote, local);
    *newintracomm = comm_create(intercomm, group, NULL, context);
    object_release(group);
    return MPI_SUCCESS;
}
