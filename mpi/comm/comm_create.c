#include "mpi/comm/comm_create.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/coll/schedule/tree.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/comm/connected_jobs.h"
#include "mpi/comm/virtual_topology.h"
#include "mpi/object/checks.h"
#include "mpi/object/errhandler.h"
#include "mpi/p2p/request.h"

#include <stdlib.h>

struct comm *comm_create(const struct comm *parent, struct group *group, struct group *remote,
                         uint64_t context)
{
    struct comm *comm = comm_allocate(parent, group, remote, context, vci_default);
    if (UNLIKELY(peers_any_foreign()))
        connected_jobs_add(comm);
    return comm;
}

int comm_duplicate(struct comm *comm, struct comm **newcomm)
{
    struct group *remote = comm_is_inter(comm) ? comm->peers : NULL;
    struct comm *copy = comm_create(comm, comm->group, remote, comm_next_context(comm));
    comm_set_topology(copy, comm_topology(comm));
    int code = attributes_copy(&comm->object, &comm->attributes, &copy->object, &copy->attributes);
    if (code)
        object_release(copy);
    else
        *newcomm = copy;
    return code;
}

int mpi_comm_dup_with_info(struct comm *comm, struct info *info, struct comm **newcomm)
{
    int code = comm_duplicate(comm, newcomm);
    if (code)
        return code;
    comm_apply_hints(*newcomm, info);
    for (int i = 0; i < COMM_SLOT_COUNT; i++)
        if (comm->slots[i].hooks && comm->slots[i].hooks->dup)
            comm->slots[i].hooks->dup(*newcomm, comm);
    return MPI_SUCCESS;
}

/* Since MPI-4.0 a duplicate does not inherit hints. */
int mpi_comm_dup(struct comm *comm, struct comm **newcomm)
{
    return mpi_comm_dup_with_info(comm, NULL, newcomm);
}

int mpi_comm_idup_with_info(struct comm *comm, struct info *info, struct comm **newcomm,
                            struct request **request)
{
    int code = mpi_comm_dup_with_info(comm, info, newcomm);
    if (!code)
        *request = request_create_complete(comm);
    return code;
}

int mpi_comm_idup(struct comm *comm, struct comm **newcomm, struct request **request)
{
    return mpi_comm_idup_with_info(comm, NULL, newcomm, request);
}

/* What one process asks of a split. */
struct split_request {
    int64_t color;
    int key;
    int rank;
};

static int compare_keys(const void *a, const void *b)
{
    const struct split_request *left = a;
    const struct split_request *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return left->rank - right->rank;
}

/* Finds those of COMM's peers that have our colour. */
static int gather_same_color(struct comm *comm, struct split_request own, struct group **group)
{
    struct datatype *byte = datatype_named(MPI_BYTE);
    struct split_request *requests = memory_zeroed(comm->peers->size, sizeof *requests);
    int code = mpi_allgather(&own, sizeof own, byte, requests, sizeof own, byte, comm, BLOCKING);
    int count = 0;
    for (int rank = 0; !code && own.color >= 0 && rank < comm->peers->size; rank++)
        if (requests[rank].color == own.color)
            requests[count++] = requests[rank];
    qsort(requests, count, sizeof *requests, compare_keys);
    int *members = memory_zeroed(count, sizeof *members);
    for (int i = 0; i < count; i++)
        members[i] = group_peer(comm->peers, requests[i].rank);
    *group = group_create_from(comm->group, members, count);
    free(members);
    free(requests);
    return code;
}

int comm_split(struct comm *comm, int64_t color, int key, struct comm **newcomm)
{
    uint64_t context = hash_add(comm_next_context(comm), color);
    struct split_request own = {color, key, comm->rank};
    struct group *group = NULL;
    struct group *remote = NULL;
    struct comm *internal = comm_internal(comm, PURPOSE_SPLIT);
    int code = gather_same_color(comm_is_inter(comm) ? internal->local : internal, own, &group);
    if (!code && comm_is_inter(comm))
        code = gather_same_color(internal, own, &remote);
    bool is_member = !code && group->size > 0 && (!remote || remote->size > 0);
    *newcomm = is_member ? comm_create(comm, group, remote, context) : NULL;
    object_release(group);
    object_release(remote);
    return code;
}

int mpi_comm_split(struct comm *comm, int color, int key, struct comm **newcomm)
{
    if (color < 0 && color != MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "color is %d", color);
    return comm_split(comm, color, key, newcomm);
}

static int check_subset(const struct group *group, const struct comm *comm)
{
    if (group_count_common(group, comm->group) < group->size)
        return fail(MPI_ERR_GROUP, "group has a process that comm lacks");
    return MPI_SUCCESS;
}

int mpi_comm_create(struct comm *comm, struct group *group, struct comm **newcomm)
{
    bool is_member = group->rank != MPI_UNDEFINED;
    int code = check_subset(group, comm);
    if (comm_is_inter(comm))
        return code ? code : comm_split(comm, is_member ? 0 : -1, group->rank, newcomm);
    /* Also after a failure, which the others may not share. */
    uint64_t context = comm_next_context(comm);
    if (!code && is_member)
        *newcomm = comm_create(comm, group, NULL, hash_add(context, group_hash_member(group, 0)));
    return code;
}

/* A binomial tree of plain messages. These arrive in order, so the next call can use the same
 * context, which a collective with state in shared memory could not. */
static int bcast_from_first(struct comm *comm, struct payload payload)
{
    struct payload nothing = payload_bytes(NULL, 0);
    struct coll_tree tree = tree_binomial(comm->size);
    int parent = comm->rank > 0 ? tree_parent(&tree, comm->rank) : MPI_PROC_NULL;
    int code = transfer_exchange(comm, CONTEXT_PRIVATE, 0, MPI_PROC_NULL, nothing, parent, payload);
    for (int index = tree_child_count(&tree, comm->rank) - 1; index >= 0 && !code; index--)
        code = transfer_exchange(comm, CONTEXT_PRIVATE, 0, tree_child(&tree, comm->rank, index),
                                 payload, MPI_PROC_NULL, nothing);
    return code;
}

/* For processes that have no common parent: the first draws a context and tells the others. SALT
 * tells this call from others that the same group makes at the same time. */
static int agree_on_context(struct group *group, uint64_t salt, uint64_t *context)
{
    struct comm *temporary = comm_create(NULL, group, NULL, hash_add(salt, group_hash(group)));
    *context = comm_draw_context();
    int code = bcast_from_first(temporary, payload_bytes(context, sizeof *context));
    object_release(temporary);
    return code;
}

int mpi_comm_create_group(struct comm *comm, struct group *group, int tag, struct comm **newcomm)
{
    int code;
    if ((code = comm_check_intra(comm, "comm")) || (code = check_tag(tag, "tag")) ||
        (code = check_subset(group, comm)) || group->rank == MPI_UNDEFINED)
        return code;
    uint64_t context;
    code = agree_on_context(group, hash_add(comm->context, tag), &context);
    if (!code)
        *newcomm = comm_create(comm, group, NULL, context);
    return code;
}

int comm_create_for_group(struct group *group, const char *stringtag, struct errhandler *handler,
                          struct comm **newcomm)
{
    int code = errhandler_check(handler, OBJECT_COMM);
    if (code)
        return code;
    if (strlen(stringtag) > (size_t)MPI_MAX_STRINGTAG_LEN)
        return fail(MPI_ERR_ARG, "stringtag is longer than %d bytes", MPI_MAX_STRINGTAG_LEN);
    if (group->rank == MPI_UNDEFINED)
        return MPI_SUCCESS;
    uint64_t context;
    code = agree_on_context(group, hash_bytes(bytes_of(stringtag)), &context);
    if (code)
        return code;
    *newcomm = comm_create(NULL, group, NULL, context);
    return errhandler_set(&(*newcomm)->object, handler);
}

int mpi_comm_create_from_group(struct group *group, const char *stringtag, struct info *info,
                               struct errhandler *errhandler, struct comm **newcomm)
{
    int code = comm_create_for_group(group, stringtag, errhandler, newcomm);
    comm_apply_hints(*newcomm, info);
    return code;
}
