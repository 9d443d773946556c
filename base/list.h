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
