/* matching: the receives that wait for a message, and the messages that wait for a receive. Both
 * are hashed by context and source, so that a search passes only what that sender has pending.
 * MPI_ANY_SOURCE is hashed like a source, and every message is also listed under it. */
#pragma once

#include "mpi/p2p/transfer.h"
#include "mpi/transport/transport.h"

enum {
    MATCHING_BUCKET_BITS = 8
};

/* A message that came before its receive. */
struct unexpected_message {
    struct list_link in_bucket;
    struct list_link in_context;
    struct endpoint *from;
    struct packet header;
    size_t size;     /* of the message */
    size_t received; /* of the packet's payload */
    _Alignas(uint64_t) char payload[];
};

/* Starts zeroed. */
struct matching {
    uint64_t posts;
    size_t wildcard_count; /* of receives from MPI_ANY_SOURCE */
    size_t unexpected_count;
    size_t asked_count; /* of RTS packets that await a CONFIRM; see revocable.h */
    struct bucket {
        struct list receives;
        struct list unexpected;
        struct list context_unexpected; /* where the source is MPI_ANY_SOURCE */
    } buckets[1 << MATCHING_BUCKET_BITS];
};

static inline struct bucket *matching_bucket(struct matching *matching, uint64_t context,
                                             int source)
{
    uint64_t key = (context + ((uint64_t)source << 20)) * 0x9e3779b97f4a7c15;
    return &matching->buckets[key >> (64 - MATCHING_BUCKET_BITS)];
}

static inline struct list *matching_list_of(struct matching *matching,
                                            const struct transfer *receive)
{
    return &matching_bucket(matching, receive->context, receive->rank)->receives;
}

static inline void matching_post(struct matching *matching, struct transfer *receive)
{
    receive->order = matching->posts++;
    if (receive->rank == MPI_ANY_SOURCE)
        matching->wildcard_count++;
    list_append(matching_list_of(matching, receive), &receive->link);
}

static inline void matching_withdraw(struct matching *matching, struct transfer *receive)
{
    if (receive->rank == MPI_ANY_SOURCE)
        matching->wildcard_count--;
    list_remove(matching_list_of(matching, receive), &receive->link);
}

static inline bool receive_matches(const struct transfer *receive, const struct packet *header)
{
    return receive->context == header->context &&
           (receive->rank == header->source || receive->rank == MPI_ANY_SOURCE) &&
           (receive->tag == header->tag || receive->tag == MPI_ANY_TAG);
}

static inline struct transfer *first_receive_for(const struct list *list,
                                                 const struct packet *header)
{
    for (struct list_link *link = list->first; link; link = link->next) {
        struct transfer *receive = CONTAINER_OF(link, struct transfer, link);
        if (receive_matches(receive, header))
            return receive;
    }
    return NULL;
}

/* The earliest receive that matches, if any. */
HOT struct transfer *matching_find_receive(struct matching *matching, const struct packet *header)
{
    struct list *list = &matching_bucket(matching, header->context, header->source)->receives;
    struct transfer *receive = first_receive_for(list, header);
    if (matching->wildcard_count > 0) {
        struct list *others = &matching_bucket(matching, header->context, MPI_ANY_SOURCE)->receives;
        struct transfer *wildcard = first_receive_for(others, header);
        if (wildcard && (!receive || wildcard->order <= receive->order))
            return wildcard;
    }
    return receive;
}

/* The same, and takes it out. Its list is found by the header, which saves a second hash. */
HOT struct transfer *matching_take_receive(struct matching *matching, const struct packet *header)
{
    struct list *list = &matching_bucket(matching, header->context, header->source)->receives;
    struct transfer *receive = matching_find_receive(matching, header);
    if (receive && receive->rank == MPI_ANY_SOURCE)
        matching_withdraw(matching, receive);
    else if (receive)
        list_remove(list, &receive->link);
    return receive;
}

void matching_add_unexpected(struct matching *matching, struct unexpected_message *unexpected);
void matching_remove_unexpected(struct matching *matching, struct unexpected_message *unexpected);

/* Removes it, and frees it. */
void matching_drop_unexpected(struct matching *matching, struct unexpected_message *unexpected);

/* The earliest unexpected message that RECEIVE matches, or NULL. */
struct unexpected_message *matching_find_unexpected(struct matching *matching,
                                                    const struct transfer *receive);

/* In their order, the messages with that context and source, among others; linked by in_bucket. */
static inline struct list *matching_unexpected_like(struct matching *matching,
                                                    const struct packet *header)
{
    return &matching_bucket(matching, header->context, header->source)->unexpected;
}

/* In their order, the messages with that context, among others; linked by in_context. */
static inline struct list *matching_unexpected_in(struct matching *matching, uint64_t context)
{
    return &matching_bucket(matching, context, MPI_ANY_SOURCE)->context_unexpected;
}

/* VISIT may withdraw the receive that it is given. */
void matching_each_receive(struct matching *matching, void (*visit)(struct transfer *receive));
