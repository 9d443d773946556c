#include "job/rank_ranges.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

static void append(struct rank_ranges *ranges, struct rank_range range)
{
    ranges->items = memory_grow(ranges->items, ranges->count, sizeof range);
    ranges->items[ranges->count++] = range;
}

static int compare_firsts(const void *left, const void *right)
{
    const struct rank_range *a = left;
    const struct rank_range *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static void sort_and_join(struct rank_ranges *ranges)
{
    qsort(ranges->items, ranges->count, sizeof *ranges->items, compare_firsts);
    struct rank_range *kept = ranges->items;
    for (size_t i = 1; i < ranges->count; i++) {
        if (ranges->items[i].first <= kept->last + 1)
            kept->last = MAX(kept->last, ranges->items[i].last);
        else
            *++kept = ranges->items[i];
    }
    ranges->count = (size_t)(kept - ranges->items) + 1;
}

int rank_ranges_parse(struct rank_ranges *ranges, const char *text, struct error *err)
{
    if (strcasecmp(text, "none") == 0)
        return 0;
    if (strcasecmp(text, "all") == 0) {
        append(ranges, (struct rank_range){0, RANKS_MAX});
        return 0;
    }
    struct bytes rest = bytes_of(text);
    do {
        struct rank_range range;
        if (!bytes_to_range(bytes_split(&rest, ','), RANKS_MAX - 1, &range.first, &range.last))
            return error_set(err, "'%s' is not all, none, or ranks such as 0,4-7",
                             text_excerpt(bytes_of(text)).text);
        append(ranges, range);
    } while (rest.len > 0);
    sort_and_join(ranges);
    return 0;
}

void rank_ranges_free(struct rank_ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct rank_ranges){0};
}

static int compare_with_range(const void *key, const void *item)
{
    uint32_t rank = *(const uint32_t *)key;
    const struct rank_range *range = item;
    return (rank > range->last) - (rank < range->first);
}

bool rank_ranges_have(const struct rank_ranges *ranges, uint32_t rank)
{
    return ranges->count > 0 &&
           bsearch(&rank, ranges->items, ranges->count, sizeof *ranges->items, compare_with_range);
}

uint32_t rank_ranges_count_below(const struct rank_ranges *ranges, uint32_t end)
{
    uint32_t count = 0;
    for (size_t i = 0; i < ranges->count && ranges->items[i].first < end; i++)
        count += MIN(ranges->items[i].last + 1, end) - ranges->items[i].first;
    return count;
}

void rank_ranges_add_last(struct rank_ranges *ranges, uint32_t rank)
{
    if (ranges->count > 0 && ranges->items[ranges->count - 1].last + 1 == rank)
        ranges->items[ranges->count - 1].last = rank;
    else
        append(ranges, (struct rank_range){rank, rank});
}

void rank_ranges_unite(struct rank_ranges *ranges, const struct rank_ranges *more)
{
    for (size_t i = 0; i < more->count; i++)
        append(ranges, more->items[i]);
    if (more->count > 0)
        sort_and_join(ranges);
}

uint32_t rank_ranges_write(const struct rank_ranges *ranges, size_t width, struct buffer *out)
{
    size_t end = out->len + width;
    uint32_t count = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        struct rank_range range = ranges->items[i];
        if (out->len >= end) {
            buffer_printf(out, ",...");
            break;
        }
        buffer_printf(out, "%s%u", i ? "," : "", range.first);
        if (range.last > range.first)
            buffer_printf(out, "-%u", range.last);
        count += range.last - range.first + 1;
    }
    return count;
}

void rank_ranges_pack(struct buffer *out, const struct rank_ranges *ranges)
{
    pack_u32(out, (uint32_t)ranges->count);
    for (size_t i = 0; i < ranges->count; i++) {
        pack_u32(out, ranges->items[i].first);
        pack_u32(out, ranges->items[i].last);
    }
}

void rank_ranges_unpack(struct unpack *in, struct rank_ranges *ranges)
{
    uint32_t count = unpack_count(in, 2 * sizeof(uint32_t));
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        struct rank_range range = {.first = unpack_u32(in)};
        range.last = unpack_at_most(in, RANKS_MAX);
        in->failed |= range.first > range.last;
        in->failed |= i > 0 && range.first <= ranges->items[i - 1].last;
        append(ranges, range);
    }
}
