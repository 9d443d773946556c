/* ranges: numbers of CPUs, cores or NUMA nodes as a user writes them. Unlike in an idset, their
 * order and their repeats are kept, since they say which rank gets which. */
#pragma once

#include "base/idset.h"

enum {
    RANGE_NUMBER_MAX = 65535,
};

/* Starts zeroed. */
struct ranges {
    struct id_range *items;
    size_t count;
};

/* "4" or "4-7". */
int range_parse(struct id_range *range, struct bytes text, struct error *err);

/* One range or more, with any of the characters in SEPARATORS between them. */
int ranges_parse(struct ranges *ranges, const char *text, const char *separators,
                 struct error *err);

/* A mask in lower-case hexadecimal digits, with or without "0x". */
int ranges_parse_mask(struct ranges *ranges, const char *text, struct error *err);

/* Starts zeroed. */
struct ranges_cursor {
    size_t item;
    uint32_t offset;
};

/* The numbers as they were written, over and over. There must be one. */
uint32_t ranges_next(const struct ranges *ranges, struct ranges_cursor *cursor);

void ranges_free(struct ranges *ranges);
