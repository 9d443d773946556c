#include "job/census.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    EXACT_GROUPS_MAX = CENSUS_GROUPS_MAX / 2
};

static bool is_like(const struct census_group *a, const struct census_group *b)
{
    return a->state == b->state && a->job == b->job && text_equal(a->text, b->text) &&
           (a->limit_kib > 0) == (b->limit_kib > 0);
}

static bool agree(int32_t a, int32_t b)
{
    return a == b && a != CENSUS_VARIOUS;
}

/* Ranks form a group if they wait for the same peer, or for peers at the same offset. */
static bool fits(const struct census_group *a, const struct census_group *b)
{
    return !a->is_rest && !b->is_rest && is_like(a, b) && text_equal(a->detail, b->detail) &&
           a->tag == b->tag && (agree(a->peer, b->peer) || agree(a->offset, b->offset));
}

static void join(struct census_group *group, const struct census_group *more)
{
    if (group->peer != more->peer)
        group->peer = CENSUS_VARIOUS;
    if (group->offset != more->offset)
        group->offset = CENSUS_VARIOUS;
    if (group->tag != more->tag)
        group->tag = CENSUS_VARIOUS;
    group->details_differ |= more->details_differ || !text_equal(group->detail, more->detail);
    group->limit_kib = MAX(group->limit_kib, more->limit_kib);
    group->count += more->count;
    idset_add_all(&group->ranks, &more->ranks);
    group->ranks.count = MIN(group->ranks.count, CENSUS_RANGES_MAX);
}

static struct census_group *find(const struct census *census, const struct census_group *group,
                                 bool as_rest)
{
    for (size_t i = 0; i < census->count; i++) {
        struct census_group *other = &census->groups[i];
        if (as_rest ? other->is_rest && is_like(other, group) : fits(other, group))
            return other;
    }
    return NULL;
}

static void add_group(struct census *census, const struct census_group *group, size_t exact_max)
{
    bool as_rest = group->is_rest || census->count >= exact_max;
    struct census_group *target = find(census, group, false);
    if (!target && as_rest)
        target = find(census, group, true);
    if (!target && census->count >= CENSUS_GROUPS_MAX) {
        census->unlisted += group->count;
        return;
    }
    if (!target) {
        census->groups = memory_grow(census->groups, census->count, sizeof *target);
        target = &census->groups[census->count++];
        *target = *group;
        target->text = text_copy(group->text);
        target->detail = text_copy(group->detail);
        target->is_rest = as_rest;
        target->count = 0;
        target->ranks = (struct idset){0};
    }
    join(target, group);
}

void census_add(struct census *census, struct census_group like, struct id_range range)
{
    like.text = like.text ? like.text : "";
    like.detail = like.detail ? like.detail : "";
    like.count = range.last - range.first + 1;
    like.ranks = (struct idset){&range, 1};
    add_group(census, &like, EXACT_GROUPS_MAX);
}

void census_add_quiet(struct census *census, uint32_t quiet_ms)
{
    if (quiet_ms && (!census->quiet_ms || quiet_ms < census->quiet_ms))
        census->quiet_ms = quiet_ms;
}

static void merge(struct census *census, const struct census *more, size_t exact_max)
{
    for (size_t i = 0; i < more->count; i++)
        add_group(census, &more->groups[i], exact_max);
    census->unlisted += more->unlisted;
    census->active += more->active;
    census->debugged += more->debugged;
    census_add_quiet(census, more->quiet_ms);
}

void census_merge(struct census *census, const struct census *more)
{
    merge(census, more, EXACT_GROUPS_MAX);
}

static int largest_first(const void *left, const void *right)
{
    const struct census_group *a = left;
    const struct census_group *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

void census_fold(struct census *census, size_t kept)
{
    if (census->count <= kept)
        return;
    qsort(census->groups, census->count, sizeof *census->groups, largest_first);
    struct census folded = {0};
    merge(&folded, census, kept);
    census_free(census);
    *census = folded;
}

void census_free(struct census *census)
{
    for (size_t i = 0; i < census->count; i++) {
        free((char *)census->groups[i].text);
        free((char *)census->groups[i].detail);
        idset_free(&census->groups[i].ranks);
    }
    free(census->groups);
    *census = (struct census){0};
}

void census_pack(struct buffer *out, const struct census *census)
{
    pack_u32(out, census->unlisted);
    pack_u32(out, census->active);
    pack_u32(out, census->debugged);
    pack_u32(out, census->quiet_ms);
    pack_u32(out, (uint32_t)census->count);
    for (size_t i = 0; i < census->count; i++) {
        const struct census_group *group = &census->groups[i];
        pack_u32(out, group->state);
        pack_u32(out, group->job);
        pack_text(out, group->text);
        pack_text(out, group->detail);
        pack_u32(out, (uint32_t)group->peer);
        pack_u32(out, (uint32_t)group->offset);
        pack_u32(out, (uint32_t)group->tag);
        pack_u32(out, group->limit_kib);
        pack_u32(out, group->details_differ);
        pack_u32(out, group->is_rest);
        pack_u32(out, group->count);
        idset_pack(out, &group->ranks);
    }
}

static const char *unpack_short_text(struct unpack *in)
{
    const char *text = unpack_text(in);
    in->failed |= strlen(text) > CENSUS_TEXT_MAX;
    return text;
}

static void merge_packed_group(struct census *census, struct unpack *in)
{
    struct census_group group = {.state = unpack_at_most(in, CENSUS_STATE_COUNT - 1)};
    group.job = unpack_u32(in);
    group.text = unpack_short_text(in);
    group.detail = unpack_short_text(in);
    group.peer = (int32_t)unpack_u32(in);
    group.offset = (int32_t)unpack_u32(in);
    group.tag = (int32_t)unpack_u32(in);
    group.limit_kib = unpack_u32(in);
    group.details_differ = unpack_at_most(in, 1);
    group.is_rest = unpack_at_most(in, 1);
    group.count = unpack_at_most(in, RANKS_MAX);
    idset_unpack(in, RANKS_MAX, &group.ranks);
    in->failed |= group.ranks.count == 0;
    if (!in->failed)
        add_group(census, &group, EXACT_GROUPS_MAX);
    idset_free(&group.ranks);
}

bool census_merge_packed(struct census *census, struct bytes packed)
{
    struct unpack in = {.rest = packed};
    census->unlisted += unpack_u32(&in);
    census->active += unpack_u32(&in);
    census->debugged += unpack_u32(&in);
    census_add_quiet(census, unpack_u32(&in));
    for (uint32_t left = unpack_at_most(&in, CENSUS_GROUPS_MAX); left > 0 && !in.failed; left--)
        merge_packed_group(census, &in);
    return unpack_finished(&in);
}
