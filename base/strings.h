/* strings: an owned list of strings, laid out as argv and environ are. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed. Once there is an item, a NULL follows the last one. */
struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *text);

/* Takes over TEXT, which came from malloc. */
void strings_adopt(struct strings *list, char *text);

void strings_add_all(struct strings *list, const struct strings *more);
void strings_prepend_all(struct strings *list, const struct strings *more);
bool strings_equal(const struct strings *a, const struct strings *b);

/* PAIRS are key, value, key, value... */
void strings_add_pair(struct strings *pairs, const char *key, const char *value);

/* The last value of KEY, or NULL. */
const char *strings_pair_value(const struct strings *pairs, const char *key);

void strings_join(const struct strings *list, char separator, struct buffer *out);
void strings_free(struct strings *list);
