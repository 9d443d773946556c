#include "base/strings.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

void strings_adopt(struct strings *list, char *text)
{
    list->items = memory_grow(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
    strings_adopt(list, text_copy(text));
}

void strings_add_all(struct strings *list, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(list, more->items[i]);
}

void strings_prepend_all(struct strings *list, const struct strings *more)
{
    struct strings joined = {0};
    strings_add_all(&joined, more);
    strings_add_all(&joined, list);
    strings_free(list);
    *list = joined;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
    size_t same = 0;
    while (same < a->count && same < b->count && text_equal(a->items[same], b->items[same]))
        same++;
    return same == a->count && same == b->count;
}

void strings_add_pair(struct strings *pairs, const char *key, const char *value)
{
    strings_add(pairs, key);
    strings_add(pairs, value);
}

const char *strings_pair_value(const struct strings *pairs, const char *key)
{
    for (size_t i = pairs->count; i > 0; i -= 2) {
        if (text_equal(pairs->items[i - 2], key))
            return pairs->items[i - 1];
    }
    return NULL;
}

void strings_join(const struct strings *list, char separator, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0)
            buffer_append_char(out, separator);
        buffer_append(out, bytes_of(list->items[i]));
    }
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
