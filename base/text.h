/* text: C strings. The caller frees every `char *` that is returned. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

char *text_copy(const char *text);
char *text_from_bytes(struct bytes bytes);
char *text_lower(const char *text);
char *text_format(const char *format, ...) PRINTF_LIKE(1);

/* Frees *SLOT and stores a copy of TEXT there. */
void text_replace(char **slot, const char *text);

bool text_equal(const char *a, const char *b);

/* Whether TEXT is in LIST, which ends with NULL or is NULL. */
bool text_is_among(const char *text, const char *const *list);

char *text_hex(struct bytes bytes);

/* Twice BYTES random hexadecimal digits, at most 64. NULL: see ERR. */
char *text_random(size_t bytes, struct error *err);

/* Returns what follows PREFIX in TEXT, or NULL if TEXT does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* What follows the last slash in PATH, or all of it. musl's <string.h> has no basename. */
const char *text_basename(const char *path);

/* The VALUE of an ENTRY "NAME=VALUE", or NULL if it has another name. */
const char *text_value_of(const char *entry, const char *name);

bool bytes_start_with(struct bytes bytes, const char *prefix);
bool bytes_contain(struct bytes bytes, const char *part);

/* Without white space at either end. */
struct bytes bytes_trim(struct bytes bytes);

/* Accept decimal digits alone, with a value of at most MAX. TEXT may be NULL, which fails. */
bool text_to_number(const char *text, uint32_t max, uint32_t *number);
bool bytes_to_number(struct bytes bytes, uint32_t max, uint32_t *number);

/* "4" or "4-7", with FIRST at most LAST. */
bool bytes_to_range(struct bytes bytes, uint32_t max, uint32_t *first, uint32_t *last);

/* Whether TEXT is anything but empty, 0, n, no, off, f, false, disable or disabled. */
bool text_is_true(const char *text);

/* "s" unless COUNT is 1. */
const char *text_plural(size_t count);

/* How many items a LIST with commas has. */
size_t text_count_items(const char *list);

/* Somebody else's bytes made fit for a message: one short line with no control characters. */
struct excerpt {
    char text[244];
};

struct excerpt text_excerpt(struct bytes bytes);
