#include "job/rank_ranges.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

/* False unless RANGE lies above those before it. */
static bool append(struct rank_ranges *ranges, struct rank_range range)
{
    if (range.first > range.last ||
        (ranges->count > 0 && range.first <= ranges->items[ranges->count - 1].last))
        return false;
    ranges->items = memory_grow(ranges->items, ranges->count, sizeof range);
    ranges->items[ranges->count++] = range;
    return true;
}

int rank_ranges_parse(struct rank_ranges *ranges, const char *text, struct error *err)
{
    if (strcasecmp(text, "none") == 0)
        return 0;
    if (strcasecmp(text, "all") == 0)
        return append(ranges, (struct rank_range){0, RANKS_MAX}) ? 0 : -1;
    struct bytes rest = bytes_of(text);
    do {
        struct rank_range range;
        if (!bytes_to_range(bytes_split(&rest, ','), RANKS_MAX - 1, &range.first, &range.last) ||
            !append(ranges, range))
            return error_set(err,
                             "'%s' is not all, none, or ranks in ascending order such as 0,4-7",
                             text_excerpt(bytes_of(text)).text);
    } while (rest.len > 0);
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
        in->failed |= !append(ranges, range);
    }
}
