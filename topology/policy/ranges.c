#include "topology/policy/ranges.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

static void add(struct ranges *ranges, struct id_range range)
{
    ranges->items = memory_grow(ranges->items, ranges->count, sizeof *ranges->items);
    ranges->items[ranges->count++] = range;
}

int range_parse(struct id_range *range, struct bytes text, struct error *err)
{
    if (!bytes_to_range(text, RANGE_NUMBER_MAX, &range->first, &range->last))
        return error_set(err, "'%s' is not a number up to %d or a range such as 4-7",
                         text_excerpt(text).text, RANGE_NUMBER_MAX);
    return 0;
}

int ranges_parse(struct ranges *ranges, const char *text, const char *separators, struct error *err)
{
    for (;;) {
        size_t len = strcspn(text, separators);
        struct id_range range;
        if (range_parse(&range, (struct bytes){text, len}, err) < 0)
            return -1;
        add(ranges, range);
        if (text[len] == '\0')
            return 0;
        text += len + 1;
    }
}

int ranges_parse_mask(struct ranges *ranges, const char *text, struct error *err)
{
    const char *after_prefix = text_after(text, "0x");
    const char *digits = after_prefix ? after_prefix : text;
    digits += strspn(digits, "0");
    size_t len = strlen(digits);
    if (len == 0 || len > (RANGE_NUMBER_MAX + 1) / 4 || strspn(digits, HEX_DIGITS) < len)
        return error_set(err, "'%s' is not a mask of one CPU or more, such as 0xf0",
                         text_excerpt(bytes_of(text)).text);
    for (uint32_t bit = 0; bit < len * 4; bit++) {
        size_t value = strcspn(HEX_DIGITS, (char[]){digits[len - 1 - bit / 4], '\0'});
        if (value >> (bit % 4) & 1)
            add(ranges, (struct id_range){bit, bit});
    }
    return 0;
}

uint32_t ranges_next(const struct ranges *ranges, struct ranges_cursor *cursor)
{
    struct id_range range = ranges->items[cursor->item];
    uint32_t number = range.first + cursor->offset++;
    if (number == range.last)
        *cursor = (struct ranges_cursor){.item = (cursor->item + 1) % ranges->count};
    return number;
}

void ranges_free(struct ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct ranges){0};
}
