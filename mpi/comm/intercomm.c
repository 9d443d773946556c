/* MPI_Intercomm_create, its twin for groups, and MPI_Intercomm_merge. */
#include "base/hash.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/comm/intercomm_handshake.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/transfer.h"

/* A bridge to a leader that has a rank in one of our communicators. */
struct rank_bridge {
    struct bridge bridge;
    struct comm *comm;
    int rank;
    int tag;
};

static int swap_messages(struct bridge *plain, const void *out, size_t out_size, void *in,
                         size_t in_size)
{
    const struct rank_bridge *bridge = CONTAINER_OF(plain, struct rank_bridge, bridge);
    return transfer_exchange(bridge->comm, CONTEXT_PRIVATE, bridge->tag, bridge->rank,
                             payload_bytes(out, out_size), bridge->rank,
                             payload_bytes(in, in_size));
}

static int check_leader(int rank, const char *name, const struct group *group)
{
    if (rank >= 0 && rank < group->size)
        return MPI_SUCCESS;
    return fail(MPI_ERR_RANK, "%s is %d, but its group has ranks 0 to %d", name, rank,
                group->size - 1);
}

static int check_bridge(const struct rank_bridge *bridge, const struct group *local)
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
    struct rank_bridge bridge = {{swap_messages}, peer_comm, remote_leader, tag};
    if (local_comm->rank == local_leader)
        code = check_bridge(&bridge, local_comm->group);
    return intercomm_handshake(local_comm, local_leader, &bridge.bridge, code, newintercomm);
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

    struct rank_bridge bridge = {.bridge = {swap_messages}};
    if (local->rank == local_leader) {
        code = remote_group ? check_leader(remote_leader, "remote_leader", remote_group)
                            : fail(MPI_ERR_GROUP, "remote_group is not a group");
        if (!code && group_count_common(remote_group, local_group) > 0)
            code = fail(MPI_ERR_GROUP, "local_group and remote_group overlap");
        if (!code)
            bridge.comm = connect_leaders(group_peer(remote_group, remote_leader), stringtag);
    }
    code = intercomm_handshake(local, local_leader, &bridge.bridge, code, newintercomm);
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
    code =
        mpi_allreduce(&ours, &theirs, 1, datatype_named(MPI_INT), OBJECT_FIND(OBJECT_OP, MPI_MAX),
                      comm_internal(intercomm, PURPOSE_MERGE), BLOCKING);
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
