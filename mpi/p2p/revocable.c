#include "mpi/p2p/revocable.h"

#include "base/memory.h"
#include "mpi/p2p/failures.h"

#include <stdlib.h>

static struct matching *matching_of(const struct endpoint *endpoint)
{
    return &endpoint->wire.vci->matching;
}

static bool is_asked(struct unexpected_message *unexpected)
{
    return unexpected->header.kind == PACKET_RTS && rts_in(unexpected)->terms == TERMS_ASKED;
}

enum firmness revocable_make_firm(struct unexpected_message *unexpected)
{
    if (unexpected->header.kind != PACKET_RTS)
        return RTS_FIRM;
    struct endpoint *endpoint = unexpected->from;
    struct rts *rts = rts_in(unexpected);
    if (rts->terms == TERMS_CLAIM && !rts_claim(endpoint, rts)) {
        protocol_drop_unexpected(unexpected);
        return RTS_GONE;
    }
    if (rts->terms == TERMS_CONFIRM && !endpoint->lost) {
        rts->terms = TERMS_ASKED;
        matching_of(endpoint)->asked_count++;
        endpoint_send_control(endpoint, answer_to(rts, PACKET_ASK, 0), NULL);
    }
    if (rts->terms == TERMS_ASKED)
        return RTS_ASKED;
    rts->terms = TERMS_FIRM;
    return RTS_FIRM;
}

struct unexpected_message *revocable_find_slowly(struct matching *matching,
                                                 const struct transfer *wanted)
{
    for (;;) {
        struct unexpected_message *unexpected = matching_find_unexpected(matching, wanted);
        if (!unexpected ||
            (matching->asked_count && matching_find_receive(matching, &unexpected->header)))
            return NULL;
        enum firmness firmness = revocable_make_firm(unexpected);
        if (firmness != RTS_GONE)
            return firmness == RTS_FIRM ? unexpected : NULL;
    }
}

/* The receive that is due to get UNEXPECTED if that is firm, or NULL. */
static struct transfer *receive_for(struct matching *matching,
                                    struct unexpected_message *unexpected)
{
    if (is_asked(unexpected))
        return NULL;
    struct transfer *receive = matching_find_receive(matching, &unexpected->header);
    if (receive && matching->asked_count &&
        matching_find_unexpected(matching, receive) != unexpected)
        return NULL;
    return receive;
}

static bool pair(struct matching *matching, struct transfer *receive,
                 struct unexpected_message *unexpected)
{
    if (revocable_make_firm(unexpected) != RTS_FIRM)
        return false;
    matching_withdraw(matching, receive);
    matching_remove_unexpected(matching, unexpected);
    return protocol_take_unexpected(receive, unexpected);
}

bool revocable_deliver(struct unexpected_message *unexpected)
{
    struct matching *matching = matching_of(unexpected->from);
    struct transfer *receive = receive_for(matching, unexpected);
    return receive && pair(matching, receive, unexpected);
}

/* The envelopes of messages that may no longer have to wait, or keep others waiting. */
struct rechecks {
    struct envelope *envelopes;
    size_t count;
};

static void add_recheck(struct unexpected_message *unexpected, void *argument)
{
    struct rechecks *rechecks = argument;
    const struct packet *header = &unexpected->header;
    rechecks->envelopes =
        memory_grow(rechecks->envelopes, rechecks->count, sizeof *rechecks->envelopes);
    rechecks->envelopes[rechecks->count++] =
        (struct envelope){header->context, header->source, header->tag};
}

static bool is_exact(const struct transfer *receive)
{
    return receive->rank != MPI_ANY_SOURCE && receive->tag != MPI_ANY_TAG;
}

static bool are_alike(const struct transfer *one, const struct transfer *other)
{
    return one->context == other->context && one->rank == other->rank && one->tag == other->tag;
}

/* Whether a message other than the first that RECEIVE matches may wait only for it to leave. Not
 * if those messages are all alike, or if a receive like this one would take its place. */
static bool may_hold_up_several(struct matching *matching, const struct transfer *receive)
{
    const struct transfer *next = LIST_ITEM(receive->link.next, struct transfer, link);
    return next && !is_exact(receive) && !are_alike(receive, next) &&
           matching_has_other_forms(matching, receive);
}

/* For a receive that is about to leave. */
static void recheck_messages_of(struct matching *matching, const struct transfer *receive,
                                struct rechecks *rechecks)
{
    if (may_hold_up_several(matching, receive)) {
        matching_each_unexpected(matching, receive_envelope(receive), add_recheck, rechecks);
        return;
    }
    struct unexpected_message *first = matching_find_unexpected(matching, receive);
    if (first)
        add_recheck(first, rechecks);
}

/* A receive that matches ENVELOPE has one of four forms, and can get only the first message of its
 * form. */
static void recheck(struct matching *matching, struct envelope envelope, struct rechecks *rechecks)
{
    for (enum search search = SEARCH_EXACT; search <= SEARCH_ANY_SOURCE_AND_TAG; search++) {
        struct envelope wanted = {envelope.context,
                                  search & SEARCH_ANY_SOURCE ? MPI_ANY_SOURCE : envelope.source,
                                  search & SEARCH_ANY_TAG ? MPI_ANY_TAG : envelope.tag};
        struct unexpected_message *first = matching_search_unexpected(matching, wanted);
        struct transfer *receive = first ? receive_for(matching, first) : NULL;
        if (receive) {
            recheck_messages_of(matching, receive, rechecks);
            pair(matching, receive, first);
        }
    }
}

/* A receive that ends may post another, which must wait its turn. So this counts as an ASK. */
static void deliver_waiting(struct matching *matching, struct rechecks *rechecks)
{
    matching->asked_count++;
    while (rechecks->count > 0)
        recheck(matching, rechecks->envelopes[--rechecks->count], rechecks);
    matching->asked_count--;
    free(rechecks->envelopes);
}

void revocable_withdraw_slowly(struct matching *matching, struct transfer *receive)
{
    struct rechecks rechecks = {0};
    recheck_messages_of(matching, receive, &rechecks);
    matching_withdraw(matching, receive);
    deliver_waiting(matching, &rechecks);
}

void revocable_settle(struct unexpected_message *unexpected, bool is_confirmed)
{
    struct vci *vci = unexpected->from->wire.vci;
    struct matching *matching = &vci->matching;
    struct rechecks rechecks = {0};
    bool was_asked = is_asked(unexpected);
    if (matching->asked_count)
        add_recheck(unexpected, &rechecks);
    if (is_confirmed)
        rts_in(unexpected)->terms = TERMS_FIRM;
    else
        protocol_drop_unexpected(unexpected);
    if (rechecks.count == 0)
        return;
    matching->asked_count -= was_asked;
    deliver_waiting(matching, &rechecks);
    /* A receive from a lost peer may have been spared for a message that has gone to another. */
    if (vci->lost_count)
        matching_each_receive(matching, failures_check_receive);
}

/* An RTS that the sender has claimed in shared memory may have been dropped already. */
void revocable_handle_answer(struct endpoint *endpoint, const struct packet *header,
                             const void *payload)
{
    uint64_t serial;
    memcpy(&serial, payload, sizeof serial);
    struct unexpected_message *unexpected =
        matching_find_rts(matching_of(endpoint), endpoint, serial);
    if (unexpected)
        revocable_settle(unexpected, header->kind == PACKET_CONFIRM);
}

static struct unexpected_message *find_asked(const struct endpoint *endpoint)
{
    LIST_EACH (unexpected, &matching_of(endpoint)->unexpected, struct unexpected_message, link)
        if (unexpected->from == endpoint && is_asked(unexpected))
            return unexpected;
    return NULL;
}

void revocable_give_up(struct endpoint *endpoint)
{
    for (struct unexpected_message *one; (one = find_asked(endpoint));)
        revocable_settle(one, true);
}
