/* list: a doubly linked list whose links lie inside its items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The struct of TYPE whose MEMBER lies at POINTER. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct list_link {
    struct list_link *next;
    struct list_link *previous;
};

/* Starts zeroed. */
struct list {
    struct list_link *first;
    struct list_link *last;
};

static inline void *list_item_of(const struct list_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* Like CONTAINER_OF, but NULL if LINK is. */
#define LIST_ITEM(link, type, member) ((type *)list_item_of(link, offsetof(type, member)))

/* Declares ITEM, and loops over LIST with it. The body may remove and free ITEM, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarations cannot have them */
#define LIST_EACH(item, list, type, member)                                                        \
    for (type *item = LIST_ITEM((list)->first, type, member), *item##_next;                        \
         item && (item##_next = LIST_ITEM(item->member.next, type, member), true);                 \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_prepend(struct list *list, struct list_link *link)
{
    *link = (struct list_link){.next = list->first};
    if (list->first)
        list->first->previous = link;
    else
        list->last = link;
    list->first = link;
}

static inline void list_append(struct list *list, struct list_link *link)
{
    link->next = NULL;
    link->previous = list->last;
    if (list->last)
        list->last->next = link;
    else
        list->first = link;
    list->last = link;
}

static inline void list_remove(struct list *list, struct list_link *link)
{
    if (link != list->first)
        link->previous->next = link->next;
    else
        list->first = link->next;
    if (link != list->last)
        link->next->previous = link->previous;
    else
        list->last = link->previous;
}

/* Puts LINK where OLD is. */
static inline void list_replace(struct list *list, struct list_link *old, struct list_link *link)
{
    *link = *old;
    if (old != list->first)
        old->previous->next = link;
    else
        list->first = link;
    if (old != list->last)
        old->next->previous = link;
    else
        list->last = link;
}
