#include "mpi/p2p/matching.h"

#include "base/memory.h"

#include <stdlib.h>

void matching_add_arrival(struct matching *matching, struct arrival *arrival)
{
    list_append(matching_arrivals_like(matching, &arrival->header), &arrival->in_bucket);
    list_append(matching_arrivals_in(matching, arrival->header.context), &arrival->in_context);
    matching->arrival_count++;
}

void matching_remove_arrival(struct matching *matching, struct arrival *arrival)
{
    list_remove(matching_arrivals_like(matching, &arrival->header), &arrival->in_bucket);
    list_remove(matching_arrivals_in(matching, arrival->header.context), &arrival->in_context);
    matching->arrival_count--;
}

void matching_drop_arrival(struct matching *matching, struct arrival *arrival)
{
    matching_remove_arrival(matching, arrival);
    free(arrival);
}

struct arrival *matching_find_arrival(struct matching *matching, const struct transfer *receive)
{
    bool any = receive->rank == MPI_ANY_SOURCE;
    struct list *list = any ? matching_arrivals_in(matching, receive->context)
                            : &matching_bucket(matching, receive->context, receive->rank)->arrivals;
    for (struct list_link *link = list->first; link; link = link->next) {
        struct arrival *arrival = any ? CONTAINER_OF(link, struct arrival, in_context)
                                      : CONTAINER_OF(link, struct arrival, in_bucket);
        if (receive_matches(receive, &arrival->header))
            return arrival;
    }
    return NULL;
}

static void visit_list(const struct list *list, void (*visit)(struct transfer *receive))
{
    for (struct list_link *link = list->first, *next; link; link = next) {
        next = link->next;
        visit(CONTAINER_OF(link, struct transfer, link));
    }
}

void matching_each_receive(struct matching *matching, void (*visit)(struct transfer *receive))
{
    for (size_t i = 0; i < COUNT_OF(matching->buckets); i++)
        visit_list(&matching->buckets[i].receives, visit);
}
