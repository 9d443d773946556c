#include "mpi/comm/intercomm_handshake.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/failures.h"

#include <stdio.h>
#include <stdlib.h>

/* What a leader tells the other leader, and then its own group about the other. */
struct group_summary {
    uint64_t context;
    uint64_t job; /* of all members, or 0 */
    int32_t size;
    int32_t first; /* as in `struct group`, if the stride is not 0 */
    int32_t stride;
    int32_t error; /* the leader's error class, so that its group does not wait for ever */
};

struct intercomm_handshake {
    struct comm *local; /* the internal copy */
    int leader;
    bool is_leader;
    struct bridge *bridge;
    struct group_summary theirs;
    int *members; /* of the remote group */
};

static int broadcast(const struct intercomm_handshake *handshake, void *data, size_t size)
{
    struct datatype *byte = datatype_named(MPI_BYTE);
    return mpi_bcast(data, (MPI_Count)size, byte, handshake->leader, handshake->local, BLOCKING);
}

/* Gives all members the summary of the other group, or else the leader's CODE and its text. */
static int bcast_summary(struct intercomm_handshake *handshake, int code)
{
    char text[ERROR_TEXT_SIZE] = "";
    if (code)
        snprintf(text, sizeof text, "%s", error_last_text());
    handshake->theirs.error = code;
    code = broadcast(handshake, &handshake->theirs, sizeof handshake->theirs);
    if (code || !handshake->theirs.error)
        return code;
    code = broadcast(handshake, text, sizeof text);
    return code ? code : fail(handshake->theirs.error, "%s", text);
}

/* Inside one job, peer numbers mean the same to all. */
static int swap_ranks(struct intercomm_handshake *handshake)
{
    const struct group *group = handshake->local->group;
    int *own = memory_zeroed(group->size, sizeof *own);
    for (int rank = 0; rank < group->size; rank++)
        own[rank] = group_peer(group, rank);
    handshake->members = memory_zeroed(handshake->theirs.size, sizeof *own);
    int code = handshake->bridge->swap(handshake->bridge, own, group->size * sizeof *own,
                                       handshake->members, handshake->theirs.size * sizeof *own);
    free(own);
    return code;
}

/* Leaves `theirs.job` 0 unless both groups lie in ours, and `theirs.stride` unless both have one.
 */
static int swap_summaries(struct intercomm_handshake *handshake)
{
    const struct group *group = handshake->local->group;
    struct group_summary ours = {
        .context = comm_draw_context(),
        .job = group_is_domestic(group) ? job.id : 0,
        .size = group->size,
        .first = group->first,
        .stride = group->members ? 0 : group->stride,
    };
    struct group_summary *theirs = &handshake->theirs;
    int code =
        handshake->bridge->swap(handshake->bridge, &ours, sizeof ours, theirs, sizeof *theirs);
    theirs->context += ours.context;
    if (theirs->job != ours.job)
        theirs->job = 0;
    if (ours.stride == 0)
        theirs->stride = 0;
    return !code && theirs->job && theirs->stride == 0 ? swap_ranks(handshake) : code;
}

static int learn_ranks(struct intercomm_handshake *handshake)
{
    const struct group_summary *theirs = &handshake->theirs;
    if (!handshake->members)
        handshake->members = memory_zeroed(theirs->size, sizeof *handshake->members);
    if (theirs->stride == 0)
        return broadcast(handshake, handshake->members, theirs->size * sizeof *handshake->members);
    for (int rank = 0; rank < theirs->size; rank++)
        handshake->members[rank] = theirs->first + rank * theirs->stride;
    return MPI_SUCCESS;
}

/* Our business card. If we cannot listen, its address is empty, and the reason follows the NUL. */
static struct peer_card own_card(void)
{
    struct peer_card card = {.name = peer_name_of(job.self.rank), .node = peer_node(job.self.rank)};
    struct error err;
    const char *address = vcis_open_network(&err);
    if (address)
        snprintf(card.address, sizeof card.address, "%s", address);
    else
        snprintf(card.address + 1, sizeof card.address - 1, "%.200s", err.text);
    return card;
}

static int check_cards(const struct peer_card *cards, int count, const char *side)
{
    for (int rank = 0; rank < count; rank++)
        if (!cards[rank].address[0])
            return fail(MPI_ERR_OTHER, "rank %d of the %s group: %.200s", rank, side,
                        cards[rank].address + 1);
    return MPI_SUCCESS;
}

static int swap_cards(const struct intercomm_handshake *handshake, struct peer_card *theirs)
{
    struct comm *local = handshake->local;
    struct datatype *byte = datatype_named(MPI_BYTE);
    struct peer_card own = own_card();
    struct peer_card *ours = handshake->is_leader ? memory_zeroed(local->size, sizeof own) : NULL;
    int code = mpi_gather(&own, sizeof own, byte, ours, sizeof own, byte, handshake->leader, local,
                          BLOCKING);
    if (ours && !code)
        code = handshake->bridge->swap(handshake->bridge, ours, local->size * sizeof own, theirs,
                                       handshake->theirs.size * sizeof own);
    if (ours && !code)
        code = check_cards(ours, local->size, "local");
    if (ours && !code)
        code = check_cards(theirs, handshake->theirs.size, "remote");
    free(ours);
    return code;
}

static int learn_cards(struct intercomm_handshake *handshake)
{
    int count = handshake->theirs.size;
    struct peer_card *cards = memory_zeroed(count, sizeof *cards);
    int code = bcast_summary(handshake, swap_cards(handshake, cards));
    if (!code)
        code = broadcast(handshake, cards, count * sizeof *cards);
    handshake->members = memory_zeroed(count, sizeof *handshake->members);
    for (int rank = 0; rank < count && !code; rank++) {
        handshake->members[rank] = peer_introduce(&cards[rank]);
        if (handshake->members[rank] < 0)
            code = fail(MPI_ERR_GROUP, "the remote group is of another job that has our name");
    }
    free(cards);
    return code;
}

static int create(const struct intercomm_handshake *handshake, const struct comm *local,
                  struct comm **intercomm)
{
    struct group *remote =
        group_create_from(local->group, handshake->members, handshake->theirs.size);
    int code = MPI_SUCCESS;
    if (group_count_common(remote, local->group) > 0)
        code = fail(MPI_ERR_COMM, "the local and the remote group overlap");
    else
        *intercomm = comm_create(local, local->group, remote, handshake->theirs.context);
    /* No launcher tells us if another job ends, and a wait for any sender connects to none. */
    int counterpart = group_peer(remote, local->rank % remote->size);
    if (!code && peer_is_foreign(counterpart))
        failures_watch(vci_default, counterpart);
    object_release(remote);
    return code;
}

int intercomm_handshake(struct comm *local, int leader, struct bridge *bridge, int code,
                        struct comm **intercomm)
{
    struct intercomm_handshake handshake = {
        .local = comm_internal(local, PURPOSE_HANDSHAKE),
        .leader = leader,
        .is_leader = local->rank == leader,
        .bridge = bridge,
    };
    if (handshake.is_leader && !code)
        code = swap_summaries(&handshake);
    code = bcast_summary(&handshake, code);
    if (!code)
        code = handshake.theirs.job ? learn_ranks(&handshake) : learn_cards(&handshake);
    if (!code)
        code = create(&handshake, local, intercomm);
    free(handshake.members);
    return code;
}
