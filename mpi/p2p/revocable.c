#include "mpi/p2p/revocable.h"

#include "base/memory.h"
#include "mpi/p2p/failures.h"

static struct matching *matching_of(const struct endpoint *endpoint)
{
    return &endpoint->wire.vci->matching;
}

static bool is_asked(struct unexpected_message *unexpected_message)
{
    return unexpected_message->header.kind == PACKET_RTS &&
           offer_in(unexpected_message)->terms == TERMS_ASKED;
}

enum standing revocable_make_firm(struct unexpected_message *unexpected_message)
{
    if (unexpected_message->header.kind != PACKET_RTS)
        return STANDING_FIRM;
    struct endpoint *endpoint = unexpected_message->from;
    struct rts *offer = offer_in(unexpected_message);
    if (offer->terms == TERMS_CLAIM && !shm_claim(&endpoint->shm.in, offer->serial)) {
        matching_drop_unexpected_message(matching_of(endpoint), unexpected_message);
        return STANDING_GONE;
    }
    if (offer->terms == TERMS_CONFIRM && !endpoint->lost) {
        offer->terms = TERMS_ASKED;
        matching_of(endpoint)->asked_count++;
        endpoint_send_note(endpoint, answer_to(offer, PACKET_ASK, 0), NULL);
    }
    if (offer->terms == TERMS_ASKED)
        return STANDING_ASKED;
    offer->terms = TERMS_FIRM;
    return STANDING_FIRM;
}

struct unexpected_message *revocable_find_slowly(struct matching *matching,
                                                 const struct transfer *wanted)
{
    for (;;) {
        struct unexpected_message *unexpected_message =
            matching_find_unexpected_message(matching, wanted);
        if (!unexpected_message ||
            (matching->asked_count && matching_find_receive(matching, &unexpected_message->header)))
            return NULL;
        enum standing standing = revocable_make_firm(unexpected_message);
        if (standing != STANDING_GONE)
            return standing == STANDING_FIRM ? unexpected_message : NULL;
    }
}

/* The receive that is due to get UNEXPECTED_MESSAGE if that is firm, or NULL. */
static struct transfer *receive_for(struct matching *matching,
                                    struct unexpected_message *unexpected_message)
{
    if (is_asked(unexpected_message))
        return NULL;
    struct transfer *receive = matching_find_receive(matching, &unexpected_message->header);
    if (receive && matching->asked_count &&
        matching_find_unexpected_message(matching, receive) != unexpected_message)
        return NULL;
    return receive;
}

static bool pair(struct matching *matching, struct transfer *receive,
                 struct unexpected_message *unexpected_message)
{
    if (revocable_make_firm(unexpected_message) != STANDING_FIRM)
        return false;
    matching_withdraw(matching, receive);
    matching_remove_unexpected_message(matching, unexpected_message);
    return receiving_claim(receive, unexpected_message);
}

bool revocable_deliver(struct unexpected_message *unexpected_message)
{
    struct matching *matching = matching_of(unexpected_message->from);
    struct transfer *receive = receive_for(matching, unexpected_message);
    return receive && pair(matching, receive, unexpected_message);
}

/* Returns whether it found one to deliver or to ask for, which may have changed the list. */
static bool deliver_first(struct matching *matching, uint64_t context)
{
    const struct list *unexpected_messages = matching_unexpected_messages_in(matching, context);
    for (struct list_link *link = unexpected_messages->first; link; link = link->next) {
        struct unexpected_message *unexpected_message =
            CONTAINER_OF(link, struct unexpected_message, in_context);
        struct transfer *receive = unexpected_message->header.context == context
                                       ? receive_for(matching, unexpected_message)
                                       : NULL;
        if (receive) {
            pair(matching, receive, unexpected_message);
            return true;
        }
    }
    return false;
}

static void settle(struct unexpected_message *unexpected_message, bool stands)
{
    struct vci *vci = unexpected_message->from->wire.vci;
    struct matching *matching = &vci->matching;
    uint64_t context = unexpected_message->header.context;
    bool was_asked = is_asked(unexpected_message);
    if (stands)
        offer_in(unexpected_message)->terms = TERMS_FIRM;
    else
        matching_drop_unexpected_message(matching, unexpected_message);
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

/* One that was claimed in shared memory may have been dropped already. */
void revocable_hear(struct endpoint *endpoint, const struct packet *header, const void *payload)
{
    uint64_t serial;
    memcpy(&serial, payload, sizeof serial);
    const struct list *unexpected_messages =
        matching_unexpected_messages_like(matching_of(endpoint), header);
    for (struct list_link *link = unexpected_messages->first; link; link = link->next) {
        struct unexpected_message *unexpected_message =
            CONTAINER_OF(link, struct unexpected_message, in_bucket);
        if (unexpected_message->from == endpoint && unexpected_message->header.kind == PACKET_RTS &&
            offer_in(unexpected_message)->serial == serial) {
            settle(unexpected_message, header->kind == PACKET_CONFIRM);
            return;
        }
    }
}

static struct unexpected_message *find_asked(const struct list *unexpected_messages,
                                             const struct endpoint *endpoint)
{
    for (struct list_link *link = unexpected_messages->first; link; link = link->next) {
        struct unexpected_message *unexpected_message =
            CONTAINER_OF(link, struct unexpected_message, in_bucket);
        if (unexpected_message->from == endpoint && is_asked(unexpected_message))
            return unexpected_message;
    }
    return NULL;
}

void revocable_give_up(struct endpoint *endpoint)
{
    struct matching *matching = matching_of(endpoint);
    for (size_t i = 0; matching->asked_count && i < COUNT_OF(matching->buckets); i++)
        for (struct unexpected_message *one;
             (one = find_asked(&matching->buckets[i].unexpected_messages, endpoint));)
            settle(one, true);
}
