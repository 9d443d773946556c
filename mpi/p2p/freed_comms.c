#include "mpi/p2p/freed_comms.h"

#include "base/memory.h"
#include "mpi/p2p/revocable.h"

#include <stdlib.h>

enum {
    RUN_LENGTH = 64,
    RUN_COUNT = 4096,
};

struct freed_comm {
    struct freed_comm *next;
    uint64_t context;
};

/* Communicators whose contexts follow each other, as those of duplicates do. */
struct freed_run {
    uint64_t number;
    uint64_t freed; /* a bit for each */
};

static uint64_t run_number(uint64_t context)
{
    return context / CONTEXT_USE_COUNT / RUN_LENGTH;
}

static uint64_t bit_in_run(uint64_t context)
{
    return (uint64_t)1 << context / CONTEXT_USE_COUNT % RUN_LENGTH;
}

static void record(struct channel *channel, uint64_t context)
{
    if (!channel->freed_runs)
        channel->freed_runs = memory_zeroed(RUN_COUNT, sizeof *channel->freed_runs);
    struct freed_run *run = &channel->freed_runs[run_number(context) % RUN_COUNT];
    if (run->number != run_number(context))
        *run = (struct freed_run){.number = run_number(context)};
    run->freed |= bit_in_run(context);
}

static bool is_recorded(const struct channel *channel, uint64_t context)
{
    const struct freed_run *run = &channel->freed_runs[run_number(context) % RUN_COUNT];
    return run->number == run_number(context) && run->freed & bit_in_run(context);
}

/* A synchronous send must not end as if it had been received, so its offer stays. */
static void discard(struct channel *channel, struct arrival *arrival)
{
    struct endpoint *endpoint = arrival->from;
    if (arrival->header.kind == PACKET_EAGER) {
        if (endpoint->sink.arrival == arrival)
            endpoint->sink = (struct sink){0};
        credit_return(endpoint, arrival->size);
    } else if (!offer_in(arrival)->is_synchronous &&
               revocable_make_firm(arrival) == STANDING_FIRM) {
        endpoint_send_note(endpoint, answer_to(offer_in(arrival), PACKET_TAKEN, 0), NULL);
    } else {
        return;
    }
    matching_drop_arrival(&channel->matching, arrival);
}

static void discard_all(struct channel *channel, uint64_t context)
{
    const struct list *arrivals = matching_arrivals_in(&channel->matching, context);
    for (struct list_link *link = arrivals->first, *next; link; link = next) {
        next = link->next;
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_context);
        if (arrival->header.context == context)
            discard(channel, arrival);
    }
}

void freed_comms_add(const struct comm *comm)
{
    struct freed_comm *_Atomic *top = &comm->channel->newly_freed;
    struct freed_comm *freed = memory_zeroed(1, sizeof *freed);
    *freed = (struct freed_comm){atomic_load(top), comm->context};
    while (!atomic_compare_exchange_weak(top, &freed->next, freed))
        continue;
}

void freed_comms_sweep_slowly(struct channel *channel)
{
    struct freed_comm *freed = atomic_exchange(&channel->newly_freed, NULL);
    for (struct freed_comm *next; freed; freed = next) {
        record(channel, freed->context);
        for (int use = 0; use < CONTEXT_USE_COUNT; use++)
            discard_all(channel, freed->context + use);
        next = freed->next;
        free(freed);
    }
}

bool freed_comms_take_slowly(struct channel *channel, struct arrival *arrival)
{
    if (!is_recorded(channel, arrival->header.context))
        return false;
    discard(channel, arrival);
    return true;
}
