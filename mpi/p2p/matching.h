/* matching: the receives that wait for a message, and the messages that wait for a receive.
 *
 * Each kind has one queue, oldest first, and most searches end near its head. A search that has to
 * pass many entries puts them in an index, so that no later search passes them again. The indexed
 * entries are always the oldest, so a match in an index precedes any in the rest of the queue. */
#pragma once

#include "mpi/p2p/transfer.h"
#include "mpi/transport/transport.h"
#include "mpi/util/match_index.h"

/* The ways to ask for a message. Each has an index of its own. */
enum search {
    SEARCH_EXACT,
    SEARCH_ANY_SOURCE,
    SEARCH_ANY_TAG,
    SEARCH_ANY_SOURCE_AND_TAG,
    SEARCH_SERIAL, /* not by a receive */
    SEARCH_COUNT,
};

/* Of a message, or of a receive, whose source and tag may be wildcards. */
struct envelope {
    uint64_t context;
    int source;
    int tag;
};

static inline struct envelope receive_envelope(const struct transfer *receive)
{
    return (struct envelope){receive->context, receive->rank, receive->tag};
}

/* A message that came before its receive. */
struct unexpected_message {
    struct list_link link;
    struct index_links *index_links; /* NULL unless an index has it */
    struct endpoint *from;
    struct packet header;
    uint64_t serial; /* of an RTS, and otherwise 0 */
    size_t size;     /* of the message */
    size_t received; /* of the packet's payload */
    _Alignas(uint64_t) char payload[];
};

/* The memory of short unexpected messages is kept for later ones, by size. */
enum {
    SPARE_STEP = 32,
    SPARE_CLASSES = 8,
};

/* Starts zeroed. */
struct matching {
    struct list receives;
    struct list unexpected;
    size_t asked_count;                 /* of RTS packets that await a CONFIRM; see revocable.h */
    struct match_index sends_by_serial; /* see send_cancel.c */

    struct list_link *spares[SPARE_CLASSES];
    size_t spare_count;

    uint64_t last_order;
    struct list_link *last_indexed_receive;
    struct match_index receive_indexes[SEARCH_SERIAL];
    struct list_link *last_indexed_unexpected[SEARCH_COUNT];
    struct match_index unexpected_indexes[SEARCH_COUNT];
};

static inline void matching_post(struct matching *matching, struct transfer *receive)
{
    receive->order = 0;
    list_append(&matching->receives, &receive->link);
}

void matching_unindex_receive(struct matching *matching, struct transfer *receive);

static inline void matching_withdraw(struct matching *matching, struct transfer *receive)
{
    if (UNLIKELY(receive->order))
        matching_unindex_receive(matching, receive);
    list_remove(&matching->receives, &receive->link);
}

static inline bool receive_matches(const struct transfer *receive, const struct packet *header)
{
    return receive->context == header->context &&
           (receive->rank == header->source || receive->rank == MPI_ANY_SOURCE) &&
           (receive->tag == header->tag || receive->tag == MPI_ANY_TAG);
}

struct transfer *matching_search_receives(struct matching *matching, const struct packet *header);

/* The earliest receive that matches, or NULL. */
HOT struct transfer *matching_find_receive(struct matching *matching, const struct packet *header)
{
    struct transfer *first = LIST_ITEM(matching->receives.first, struct transfer, link);
    if (!first || LIKELY(receive_matches(first, header)))
        return first;
    return matching_search_receives(matching, header);
}

/* Whether a posted receive has its wildcards in other places than RECEIVE has. */
bool matching_has_other_forms(struct matching *matching, const struct transfer *receive);

/* VISIT may withdraw the receive that it is given. */
void matching_each_receive(struct matching *matching, void (*visit)(struct transfer *receive));

/* With room for a payload of SIZE bytes, and for an RTS. Set its header before it is freed. */
struct unexpected_message *matching_allocate_unexpected(struct matching *matching, size_t size);
void matching_free_unexpected(struct matching *matching, struct unexpected_message *unexpected);

static inline void matching_add_unexpected(struct matching *matching,
                                           struct unexpected_message *unexpected)
{
    unexpected->index_links = NULL;
    list_append(&matching->unexpected, &unexpected->link);
}

void matching_unindex_unexpected(struct matching *matching, struct unexpected_message *unexpected);

static inline void matching_remove_unexpected(struct matching *matching,
                                              struct unexpected_message *unexpected)
{
    if (UNLIKELY(unexpected->index_links))
        matching_unindex_unexpected(matching, unexpected);
    list_remove(&matching->unexpected, &unexpected->link);
}

struct unexpected_message *matching_search_unexpected(struct matching *matching,
                                                      struct envelope wanted);

/* The earliest unexpected message that RECEIVE matches, or NULL. */
HOT struct unexpected_message *matching_find_unexpected(struct matching *matching,
                                                        const struct transfer *receive)
{
    struct unexpected_message *first =
        LIST_ITEM(matching->unexpected.first, struct unexpected_message, link);
    if (!first || receive_matches(receive, &first->header))
        return first;
    return matching_search_unexpected(matching, receive_envelope(receive));
}

/* NULL if it is not among the unexpected messages. */
struct unexpected_message *matching_find_rts(struct matching *matching, const struct endpoint *from,
                                             uint64_t serial);

typedef void unexpected_visitor(struct unexpected_message *unexpected, void *argument);

/* Visits those that WANTED matches, in their order. VISIT may drop the one that it is given. */
void matching_each_unexpected(struct matching *matching, struct envelope wanted,
                              unexpected_visitor *visit, void *argument);
