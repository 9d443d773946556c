#include "mpi/p2p/revocable.h"

#include "base/memory.h"
#include "mpi/p2p/losses.h"

static struct matching *matching_of(const struct endpoint *endpoint)
{
    return &endpoint->wire.channel->matching;
}

static bool is_asked(struct arrival *arrival)
{
    return arrival->header.kind == PACKET_OFFER && offer_in(arrival)->terms == TERMS_ASKED;
}

enum standing revocable_make_firm(struct arrival *arrival)
{
    if (arrival->header.kind != PACKET_OFFER)
        return STANDING_FIRM;
    struct endpoint *endpoint = arrival->from;
    struct offer *offer = offer_in(arrival);
    if (offer->terms == TERMS_CLAIM && !shm_claim(&endpoint->shm.in, offer->serial)) {
        matching_drop_arrival(matching_of(endpoint), arrival);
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

struct arrival *revocable_find_slowly(struct matching *matching, const struct transfer *wanted)
{
    for (;;) {
        struct arrival *arrival = matching_find_arrival(matching, wanted);
        if (!arrival ||
            (matching->asked_count && matching_find_receive(matching, &arrival->header)))
            return NULL;
        enum standing standing = revocable_make_firm(arrival);
        if (standing != STANDING_GONE)
            return standing == STANDING_FIRM ? arrival : NULL;
    }
}

/* The receive that is due to get ARRIVAL if that is firm, or NULL. */
static struct transfer *receive_for(struct matching *matching, struct arrival *arrival)
{
    if (is_asked(arrival))
        return NULL;
    struct transfer *receive = matching_find_receive(matching, &arrival->header);
    if (receive && matching->asked_count && matching_find_arrival(matching, receive) != arrival)
        return NULL;
    return receive;
}

static bool pair(struct matching *matching, struct transfer *receive, struct arrival *arrival)
{
    if (revocable_make_firm(arrival) != STANDING_FIRM)
        return false;
    matching_withdraw(matching, receive);
    matching_remove_arrival(matching, arrival);
    return receiving_claim(receive, arrival);
}

bool revocable_deliver(struct arrival *arrival)
{
    struct matching *matching = matching_of(arrival->from);
    struct transfer *receive = receive_for(matching, arrival);
    return receive && pair(matching, receive, arrival);
}

/* Returns whether it found one to deliver or to ask for, which may have changed the list. */
static bool deliver_first(struct matching *matching, uint64_t context)
{
    const struct list *arrivals = matching_arrivals_in(matching, context);
    for (struct list_link *link = arrivals->first; link; link = link->next) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_context);
        struct transfer *receive =
            arrival->header.context == context ? receive_for(matching, arrival) : NULL;
        if (receive) {
            pair(matching, receive, arrival);
            return true;
        }
    }
    return false;
}

static void settle(struct arrival *arrival, bool stands)
{
    struct channel *channel = arrival->from->wire.channel;
    struct matching *matching = &channel->matching;
    uint64_t context = arrival->header.context;
    bool was_asked = is_asked(arrival);
    if (stands)
        offer_in(arrival)->terms = TERMS_FIRM;
    else
        matching_drop_arrival(matching, arrival);
    if (!was_asked)
        return;
    while (deliver_first(matching, context))
        continue;
    /* Only now, since a receive that ends may post another, which must wait its turn. */
    matching->asked_count--;
    /* A receive from a lost peer may have been spared for a message that has gone to another. */
    if (channel->lost_count)
        matching_each_receive(matching, losses_check_receive);
}

/* One that was claimed in shared memory may have been dropped already. */
void revocable_hear(struct endpoint *endpoint, const struct packet *header, const void *payload)
{
    uint64_t serial;
    memcpy(&serial, payload, sizeof serial);
    const struct list *arrivals = matching_arrivals_like(matching_of(endpoint), header);
    for (struct list_link *link = arrivals->first; link; link = link->next) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_bucket);
        if (arrival->from == endpoint && arrival->header.kind == PACKET_OFFER &&
            offer_in(arrival)->serial == serial) {
            settle(arrival, header->kind == PACKET_CONFIRM);
            return;
        }
    }
}

static struct arrival *find_asked(const struct list *arrivals, const struct endpoint *endpoint)
{
    for (struct list_link *link = arrivals->first; link; link = link->next) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_bucket);
        if (arrival->from == endpoint && is_asked(arrival))
            return arrival;
    }
    return NULL;
}

void revocable_give_up(struct endpoint *endpoint)
{
    struct matching *matching = matching_of(endpoint);
    for (size_t i = 0; matching->asked_count && i < COUNT_OF(matching->buckets); i++)
        for (struct arrival *one; (one = find_asked(&matching->buckets[i].arrivals, endpoint));)
            settle(one, true);
}
