#include "base/idset.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void insert(struct idset *set, size_t index, struct id_range range)
{
    set->items = memory_grow(set->items, set->count, sizeof range);
    memmove(set->items + index + 1, set->items + index, (set->count - index) * sizeof range);
    set->items[index] = range;
    set->count++;
}

static int compare_firsts(const void *left, const void *right)
{
    const struct id_range *a = left;
    const struct id_range *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* SET is not empty. */
static void sort_and_join(struct idset *set)
{
    qsort(set->items, set->count, sizeof *set->items, compare_firsts);
    struct id_range *kept = set->items;
    for (size_t i = 1; i < set->count; i++) {
        if (set->items[i].first <= kept->last + 1)
            kept->last = MAX(kept->last, set->items[i].last);
        else
            *++kept = set->items[i];
    }
    set->count = (size_t)(kept - set->items) + 1;
}

void idset_add_range(struct idset *set, struct id_range range)
{
    struct id_range *highest = set->count > 0 ? &set->items[set->count - 1] : NULL;
    if (!highest || range.first > highest->last + 1)
        insert(set, set->count, range);
    else if (range.first >= highest->first)
        highest->last = MAX(highest->last, range.last);
    else
        idset_add_all(set, &(struct idset){&range, 1});
}

void idset_add(struct idset *set, uint32_t id)
{
    idset_add_range(set, (struct id_range){id, id});
}

void idset_add_all(struct idset *set, const struct idset *more)
{
    for (size_t i = 0; i < more->count; i++)
        insert(set, set->count, more->items[i]);
    if (more->count > 0)
        sort_and_join(set);
}

static int compare_with_range(const void *key, const void *item)
{
    uint32_t id = *(const uint32_t *)key;
    const struct id_range *range = item;
    return (id > range->last) - (id < range->first);
}

static struct id_range *find(const struct idset *set, uint32_t id)
{
    if (set->count == 0)
        return NULL;
    return bsearch(&id, set->items, set->count, sizeof *set->items, compare_with_range);
}

void idset_remove(struct idset *set, uint32_t id)
{
    struct id_range *range = find(set, id);
    if (!range)
        return;
    size_t index = (size_t)(range - set->items);
    struct id_range upper = {id + 1, range->last};
    if (range->first == range->last) {
        set->count--;
        memmove(range, range + 1, (set->count - index) * sizeof *range);
    } else if (id == range->first) {
        *range = upper;
    } else {
        range->last = id - 1;
        if (id < upper.last)
            insert(set, index + 1, upper);
    }
}

void idset_free(struct idset *set)
{
    free(set->items);
    *set = (struct idset){0};
}

bool idset_has(const struct idset *set, uint32_t id)
{
    return find(set, id);
}

uint32_t idset_size_below(const struct idset *set, uint32_t end)
{
    uint32_t size = 0;
    for (size_t i = 0; i < set->count && set->items[i].first < end; i++)
        size += MIN(set->items[i].last + 1, end) - set->items[i].first;
    return size;
}

uint32_t idset_size(const struct idset *set)
{
    return idset_size_below(set, UINT32_MAX);
}

bool idset_parse(struct idset *set, struct bytes text, uint32_t max)
{
    do {
        struct id_range range;
        if (!bytes_to_range(bytes_split(&text, ','), max, &range.first, &range.last))
            return false;
        insert(set, set->count, range);
    } while (text.len > 0);
    sort_and_join(set);
    return true;
}

uint32_t idset_write(const struct idset *set, size_t width, struct buffer *out)
{
    size_t start = out->len;
    uint32_t named = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct id_range range = set->items[i];
        if (out->len - start >= width) {
            buffer_printf(out, ",...");
            break;
        }
        buffer_printf(out, "%s%u", i ? "," : "", range.first);
        if (range.last > range.first)
            buffer_printf(out, "-%u", range.last);
        named += range.last - range.first + 1;
    }
    return named;
}

void idset_pack(struct buffer *out, const struct idset *set)
{
    pack_u32(out, (uint32_t)set->count);
    for (size_t i = 0; i < set->count; i++) {
        pack_u32(out, set->items[i].first);
        pack_u32(out, set->items[i].last);
    }
}

void idset_unpack(struct unpack *in, uint32_t max, struct idset *set)
{
    uint32_t count = unpack_count(in, 2 * sizeof(uint32_t));
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        struct id_range range = {.first = unpack_u32(in)};
        range.last = unpack_at_most(in, max);
        in->failed |= range.first > range.last;
        in->failed |= i > 0 && range.first <= set->items[i - 1].last;
        insert(set, set->count, range);
    }
}
