#include "mpi/p2p/matching.h"

#include "base/memory.h"

#include <stdlib.h>

void matching_add_unexpected(struct matching *matching, struct unexpected_message *unexpected)
{
    list_append(matching_unexpected_like(matching, &unexpected->header), &unexpected->in_bucket);
    list_append(matching_unexpected_in(matching, unexpected->header.context),
                &unexpected->in_context);
    matching->unexpected_count++;
}

void matching_remove_unexpected(struct matching *matching, struct unexpected_message *unexpected)
{
    list_remove(matching_unexpected_like(matching, &unexpected->header), &unexpected->in_bucket);
    list_remove(matching_unexpected_in(matching, unexpected->header.context),
                &unexpected->in_context);
    matching->unexpected_count--;
}

void matching_drop_unexpected(struct matching *matching, struct unexpected_message *unexpected)
{
    matching_remove_unexpected(matching, unexpected);
    free(unexpected);
}

struct unexpected_message *matching_find_unexpected(struct matching *matching,
                                                    const struct transfer *receive)
{
    bool any = receive->rank == MPI_ANY_SOURCE;
    struct list *list =
        any ? matching_unexpected_in(matching, receive->context)
            : &matching_bucket(matching, receive->context, receive->rank)->unexpected;
    for (struct list_link *link = list->first; link; link = link->next) {
        struct unexpected_message *unexpected =
            any ? CONTAINER_OF(link, struct unexpected_message, in_context)
                : CONTAINER_OF(link, struct unexpected_message, in_bucket);
        if (receive_matches(receive, &unexpected->header))
            return unexpected;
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
