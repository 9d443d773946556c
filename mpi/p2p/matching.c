#include "mpi/p2p/matching.h"

#include "base/memory.h"

#include <stdlib.h>

void matching_add_unexpected_message(struct matching *matching,
                                     struct unexpected_message *unexpected_message)
{
    list_append(matching_unexpected_messages_like(matching, &unexpected_message->header),
                &unexpected_message->in_bucket);
    list_append(matching_unexpected_messages_in(matching, unexpected_message->header.context),
                &unexpected_message->in_context);
    matching->unexpected_message_count++;
}

void matching_remove_unexpected_message(struct matching *matching,
                                        struct unexpected_message *unexpected_message)
{
    list_remove(matching_unexpected_messages_like(matching, &unexpected_message->header),
                &unexpected_message->in_bucket);
    list_remove(matching_unexpected_messages_in(matching, unexpected_message->header.context),
                &unexpected_message->in_context);
    matching->unexpected_message_count--;
}

void matching_drop_unexpected_message(struct matching *matching,
                                      struct unexpected_message *unexpected_message)
{
    matching_remove_unexpected_message(matching, unexpected_message);
    free(unexpected_message);
}

struct unexpected_message *matching_find_unexpected_message(struct matching *matching,
                                                            const struct transfer *receive)
{
    bool any = receive->rank == MPI_ANY_SOURCE;
    struct list *list =
        any ? matching_unexpected_messages_in(matching, receive->context)
            : &matching_bucket(matching, receive->context, receive->rank)->unexpected_messages;
    for (struct list_link *link = list->first; link; link = link->next) {
        struct unexpected_message *unexpected_message =
            any ? CONTAINER_OF(link, struct unexpected_message, in_context)
                : CONTAINER_OF(link, struct unexpected_message, in_bucket);
        if (receive_matches(receive, &unexpected_message->header))
            return unexpected_message;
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
