/* ranges: numbers of CPUs, cores or NUMA nodes as a user writes them. Ranges are never expanded,
 * so the memory that they take follows the length of the text. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

enum {
    RANGE_NUMBER_MAX = 65535,
};

struct number_range {
    uint32_t first;
    uint32_t last;
};

/* Starts zeroed. */
struct ranges {
    struct number_range *items;
    size_t count;
};

/* "4" or "4-7". */
int range_parse(struct number_range *range, struct bytes text, struct error *err);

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
