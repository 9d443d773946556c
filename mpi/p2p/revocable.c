#include "mpi/p2p/revocable.h"

#include "mpi/p2p/failures.h"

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

/* Returns whether it found one to deliver or to ask for, which may have changed the list. */
static bool deliver_first(struct matching *matching, uint64_t context)
{
    if (!matching->receives.first)
        return false;
    struct unexpected_message *unexpected = matching_first_in_context(matching, context);
    for (; unexpected; unexpected = matching_next_in_context(unexpected)) {
        struct transfer *receive = receive_for(matching, unexpected);
        if (receive) {
            pair(matching, receive, unexpected);
            return true;
        }
    }
    return false;
}

static void settle(struct unexpected_message *unexpected, bool is_confirmed)
{
    struct vci *vci = unexpected->from->wire.vci;
    struct matching *matching = &vci->matching;
    uint64_t context = unexpected->header.context;
    bool was_asked = is_asked(unexpected);
    if (is_confirmed)
        rts_in(unexpected)->terms = TERMS_FIRM;
    else
        protocol_drop_unexpected(unexpected);
    if (!was_asked)
        return;
    while (deliver_first(matching, context))
        continue;
    /* Only now, since a receive that ends may post another, which must wait its turn. */
    matching->asked_count--;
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
        settle(unexpected, header->kind == PACKET_CONFIRM);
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
        settle(one, true);
}
