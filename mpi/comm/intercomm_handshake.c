#include "mpi/comm/intercomm_handshake.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/failures.h"

#include <stdio.h>
#include <stdlib.h>

/* What a leader tells the other leader, and then its own group about the other. */
struct leader_greeting {
    uint64_t context;
    uint64_t job; /* of all members, or 0 */
    int32_t size;
    int32_t error; /* a class, which spares the group a wait for ever */
};

struct intercomm_handshake {
    struct comm *local; /* the internal copy */
    int leader;
    bool is_leader;
    struct bridge *bridge;
    struct leader_greeting theirs;
    int *members; /* of the remote group */
};

static int broadcast(const struct intercomm_handshake *meeting, void *data, size_t size)
{
    struct datatype *byte = datatype_named(MPI_BYTE);
    return mpi_bcast(data, (MPI_Count)size, byte, meeting->leader, meeting->local, BLOCKING);
}

/* Gives all members the greeting, or else the leader's CODE and its words. */
static int share_news(struct intercomm_handshake *meeting, int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    if (code)
        snprintf(text, sizeof text, "%s", error_noted());
    meeting->theirs.error = code;
    code = broadcast(meeting, &meeting->theirs, sizeof meeting->theirs);
    if (code || !meeting->theirs.error)
        return code;
    code = broadcast(meeting, text, sizeof text);
    return code ? code : fail(meeting->theirs.error, "%s", text);
}

/* Inside one job, peer numbers mean the same to all. */
static int swap_ranks(struct intercomm_handshake *meeting)
{
    const struct group *group = meeting->local->group;
    int *own = memory_zeroed(group->size, sizeof *own);
    for (int rank = 0; rank < group->size; rank++)
        own[rank] = group_peer(group, rank);
    meeting->members = memory_zeroed(meeting->theirs.size, sizeof *own);
    int code = meeting->bridge->swap(meeting->bridge, own, group->size * sizeof *own,
                                     meeting->members, meeting->theirs.size * sizeof *own);
    free(own);
    return code;
}

/* Leaves `theirs.job` 0 unless both groups lie in ours. */
static int greet(struct intercomm_handshake *meeting)
{
    const struct group *group = meeting->local->group;
    struct leader_greeting ours = {
        .context = comm_draw_context(),
        .job = group_is_domestic(group) ? job.id : 0,
        .size = group->size,
    };
    struct leader_greeting *theirs = &meeting->theirs;
    int code = meeting->bridge->swap(meeting->bridge, &ours, sizeof ours, theirs, sizeof *theirs);
    theirs->context += ours.context;
    if (theirs->job != ours.job)
        theirs->job = 0;
    return !code && theirs->job ? swap_ranks(meeting) : code;
}

static int learn_ranks(struct intercomm_handshake *meeting)
{
    if (!meeting->is_leader)
        meeting->members = memory_zeroed(meeting->theirs.size, sizeof *meeting->members);
    return broadcast(meeting, meeting->members, meeting->theirs.size * sizeof *meeting->members);
}

/* A process that cannot listen has no address on its card, but the reason after that. */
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

static int swap_cards(const struct intercomm_handshake *meeting, struct peer_card *theirs)
{
    struct comm *local = meeting->local;
    struct datatype *byte = datatype_named(MPI_BYTE);
    struct peer_card own = own_card();
    struct peer_card *ours = meeting->is_leader ? memory_zeroed(local->size, sizeof own) : NULL;
    int code = mpi_gather(&own, sizeof own, byte, ours, sizeof own, byte, meeting->leader, local,
                          BLOCKING);
    if (ours && !code)
        code = meeting->bridge->swap(meeting->bridge, ours, local->size * sizeof own, theirs,
                                     meeting->theirs.size * sizeof own);
    if (ours && !code)
        code = check_cards(ours, local->size, "local");
    if (ours && !code)
        code = check_cards(theirs, meeting->theirs.size, "remote");
    free(ours);
    return code;
}

static int learn_cards(struct intercomm_handshake *meeting)
{
    int count = meeting->theirs.size;
    struct peer_card *cards = memory_zeroed(count, sizeof *cards);
    int code = share_news(meeting, swap_cards(meeting, cards));
    if (!code)
        code = broadcast(meeting, cards, count * sizeof *cards);
    meeting->members = memory_zeroed(count, sizeof *meeting->members);
    for (int rank = 0; rank < count && !code; rank++) {
        meeting->members[rank] = peer_introduce(&cards[rank]);
        if (meeting->members[rank] < 0)
            code = fail(MPI_ERR_GROUP, "the remote group is of another job that has our name");
    }
    free(cards);
    return code;
}

static int create(const struct intercomm_handshake *meeting, const struct comm *local,
                  struct comm **intercomm)
{
    struct group *remote = group_create_from(local->group, meeting->members, meeting->theirs.size);
    int code = MPI_SUCCESS;
    if (group_count_common(remote, local->group) > 0)
        code = fail(MPI_ERR_COMM, "the local and the remote group overlap");
    else
        *intercomm = comm_create(local, local->group, remote, meeting->theirs.context);
    /* No launcher tells us if another job ends, and a wait for any sender connects to none. */
    int counterpart = group_peer(remote, local->rank % remote->size);
    if (!code && peer_is_foreign(counterpart))
        failures_watch(vci_default, counterpart);
    object_release(remote);
    return code;
}

int intercomm_handshake_hold(struct comm *local, int leader, struct bridge *bridge, int code,
                             struct comm **intercomm)
{
    struct intercomm_handshake meeting = {
        .local = comm_internal(local, PURPOSE_HANDSHAKE),
        .leader = leader,
        .is_leader = local->rank == leader,
        .bridge = bridge,
    };
    if (meeting.is_leader && !code)
        code = greet(&meeting);
    code = share_news(&meeting, code);
    if (!code)
        code = meeting.theirs.job ? learn_ranks(&meeting) : learn_cards(&meeting);
    if (!code)
        code = create(&meeting, local, intercomm);
    free(meeting.members);
    return code;
}
