#include "mpi/p2p/matching.h"

#include "base/memory.h"

#include <stdlib.h>

/* Passing this many entries costs about as much as indexing one and removing it again. */
enum {
    PASSED_MAX = 12
};

#define SPARES_MAX (KEEPS_FREED_BLOCKS ? 4096 : 0)

/* Apart from the message, since few messages ever need them. */
struct index_links {
    struct list_link links[SEARCH_COUNT];
    unsigned searches; /* a bit for each link that is in use */
    struct unexpected_message *unexpected;
};

static enum search search_for(struct envelope wanted)
{
    return (wanted.source == MPI_ANY_SOURCE ? SEARCH_ANY_SOURCE : 0) |
           (wanted.tag == MPI_ANY_TAG ? SEARCH_ANY_TAG : 0);
}

/* A receive and a message match if they have the same key for the receive's search. */
static struct match_key key_for(enum search search, uint64_t context, int source, int tag)
{
    uint64_t high = search & SEARCH_ANY_SOURCE ? 0 : (uint32_t)source;
    uint64_t low = search & SEARCH_ANY_TAG ? 0 : (uint32_t)tag;
    return (struct match_key){context, high << 32 | low};
}

static struct match_key key_of_header(enum search search, const struct packet *header)
{
    return key_for(search, header->context, header->source, header->tag);
}

static struct match_key key_of_wanted(struct envelope wanted)
{
    return key_for(search_for(wanted), wanted.context, wanted.source, wanted.tag);
}

static struct match_key key_of_serial(const struct endpoint *from, uint64_t serial)
{
    return (struct match_key){(uintptr_t)from, serial};
}

static struct match_key key_of_unexpected(enum search search,
                                          const struct unexpected_message *unexpected)
{
    if (search == SEARCH_SERIAL)
        return key_of_serial(unexpected->from, unexpected->serial);
    return key_of_header(search, &unexpected->header);
}

static struct list_link *first_unindexed(const struct list *queue, struct list_link *last_indexed)
{
    return last_indexed ? last_indexed->next : queue->first;
}

/* Call it before LINK leaves the queue. The first link's `previous` means nothing. */
static void step_back_from(const struct list *queue, struct list_link *link,
                           struct list_link **last_indexed)
{
    if (*last_indexed == link)
        *last_indexed = link == queue->first ? NULL : link->previous;
}

/* The receives. */

/* Those before END, which is NULL for all. */
static void index_receives(struct matching *matching, const struct list_link *end)
{
    struct list_link *link = first_unindexed(&matching->receives, matching->last_indexed_receive);
    for (; link != end; link = link->next) {
        struct transfer *receive = CONTAINER_OF(link, struct transfer, link);
        struct envelope wanted = receive_envelope(receive);
        receive->order = ++matching->last_order;
        match_index_append(&matching->receive_indexes[search_for(wanted)], key_of_wanted(wanted),
                           &receive->in_index);
        matching->last_indexed_receive = link;
    }
}

void matching_unindex_receive(struct matching *matching, struct transfer *receive)
{
    struct envelope wanted = receive_envelope(receive);
    match_index_remove(&matching->receive_indexes[search_for(wanted)], key_of_wanted(wanted),
                       &receive->in_index);
    step_back_from(&matching->receives, &receive->link, &matching->last_indexed_receive);
}

static struct transfer *find_indexed_receive(const struct matching *matching,
                                             const struct packet *header)
{
    struct transfer *earliest = NULL;
    for (enum search search = 0; search < COUNT_OF(matching->receive_indexes); search++) {
        const struct match_index *index = &matching->receive_indexes[search];
        if (index->count == 0)
            continue;
        struct list_link *link = match_index_first(index, key_of_header(search, header));
        struct transfer *receive = LIST_ITEM(link, struct transfer, in_index);
        if (receive && (!earliest || receive->order < earliest->order))
            earliest = receive;
    }
    return earliest;
}

struct transfer *matching_search_receives(struct matching *matching, const struct packet *header)
{
    struct list_link *last_indexed = matching->last_indexed_receive;
    struct transfer *indexed = last_indexed ? find_indexed_receive(matching, header) : NULL;
    if (indexed)
        return indexed;
    size_t passed = 0;
    struct list_link *link = first_unindexed(&matching->receives, last_indexed);
    for (; link && !receive_matches(CONTAINER_OF(link, struct transfer, link), header); passed++)
        link = link->next;
    if (passed > PASSED_MAX)
        index_receives(matching, link);
    return LIST_ITEM(link, struct transfer, link);
}

bool matching_has_other_forms(struct matching *matching, const struct transfer *receive)
{
    index_receives(matching, NULL);
    enum search own = search_for(receive_envelope(receive));
    for (enum search search = 0; search < COUNT_OF(matching->receive_indexes); search++)
        if (search != own && matching->receive_indexes[search].count > 0)
            return true;
    return false;
}

void matching_each_receive(struct matching *matching, void (*visit)(struct transfer *receive))
{
    LIST_EACH (receive, &matching->receives, struct transfer, link)
        visit(receive);
}

/* The unexpected messages. */

static struct unexpected_message *unexpected_at(struct list_link *link)
{
    return LIST_ITEM(link, struct unexpected_message, link);
}

static size_t spare_class_of(size_t size)
{
    return size > 0 ? (size - 1) / SPARE_STEP : 0;
}

struct unexpected_message *matching_allocate_unexpected(struct matching *matching, size_t size)
{
    size_t class = spare_class_of(size);
    struct list_link *spare = class < SPARE_CLASSES ? matching->spares[class] : NULL;
    if (!spare)
        return memory_check(malloc(sizeof(struct unexpected_message) + (class + 1) * SPARE_STEP));
    matching->spares[class] = spare->next;
    matching->spare_count--;
    return unexpected_at(spare);
}

void matching_free_unexpected(struct matching *matching, struct unexpected_message *unexpected)
{
    size_t class = spare_class_of(unexpected->header.size);
    if (class >= SPARE_CLASSES || matching->spare_count == SPARES_MAX) {
        free(unexpected);
        return;
    }
    unexpected->link.next = matching->spares[class];
    matching->spares[class] = &unexpected->link;
    matching->spare_count++;
}

static struct unexpected_message *unexpected_in_index(enum search search, struct list_link *link)
{
    return CONTAINER_OF(link - search, struct index_links, links)->unexpected;
}

/* Those before END, which is NULL for all. */
static void index_unexpected(struct matching *matching, enum search search,
                             const struct list_link *end)
{
    struct list_link **last_indexed = &matching->last_indexed_unexpected[search];
    struct list_link *link = first_unindexed(&matching->unexpected, *last_indexed);
    for (; link != end; link = link->next) {
        struct unexpected_message *unexpected = unexpected_at(link);
        struct index_links *own = unexpected->index_links;
        if (!own) {
            own = unexpected->index_links = memory_check(malloc(sizeof *own));
            own->searches = 0;
            own->unexpected = unexpected;
        }
        own->searches |= 1U << search;
        match_index_append(&matching->unexpected_indexes[search],
                           key_of_unexpected(search, unexpected), &own->links[search]);
        *last_indexed = link;
    }
}

void matching_unindex_unexpected(struct matching *matching, struct unexpected_message *unexpected)
{
    struct index_links *own = unexpected->index_links;
    for (unsigned rest = own->searches; rest; rest &= rest - 1) {
        enum search search = __builtin_ctz(rest);
        match_index_remove(&matching->unexpected_indexes[search],
                           key_of_unexpected(search, unexpected), &own->links[search]);
        step_back_from(&matching->unexpected, &unexpected->link,
                       &matching->last_indexed_unexpected[search]);
    }
    free(own);
}

static struct unexpected_message *find_by_key(struct matching *matching, enum search search,
                                              struct match_key key)
{
    struct list_link *link = match_index_first(&matching->unexpected_indexes[search], key);
    if (link)
        return unexpected_in_index(search, link);
    size_t passed = 0;
    link = first_unindexed(&matching->unexpected, matching->last_indexed_unexpected[search]);
    for (; link; link = link->next, passed++) {
        struct match_key own = key_of_unexpected(search, unexpected_at(link));
        if (own.rest == key.rest && own.context == key.context)
            break;
    }
    if (passed > PASSED_MAX)
        index_unexpected(matching, search, link);
    return unexpected_at(link);
}

struct unexpected_message *matching_search_unexpected(struct matching *matching,
                                                      struct envelope wanted)
{
    return find_by_key(matching, search_for(wanted), key_of_wanted(wanted));
}

struct unexpected_message *matching_find_rts(struct matching *matching, const struct endpoint *from,
                                             uint64_t serial)
{
    return find_by_key(matching, SEARCH_SERIAL, key_of_serial(from, serial));
}

void matching_each_unexpected(struct matching *matching, struct envelope wanted,
                              unexpected_visitor *visit, void *argument)
{
    enum search search = search_for(wanted);
    index_unexpected(matching, search, NULL);
    struct list_link *link =
        match_index_first(&matching->unexpected_indexes[search], key_of_wanted(wanted));
    for (struct list_link *next; link; link = next) {
        next = link->next;
        visit(unexpected_in_index(search, link), argument);
    }
}
