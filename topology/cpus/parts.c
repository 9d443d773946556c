#include "topology/cpus/parts.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/param.h>

/* The units of one NUMA node or socket. */
struct unit_span {
    size_t first;
    size_t count;
    size_t ranks;
    size_t placed;
};

struct division {
    const struct bind_rule *bind;
    enum level level; /* of the units */
    struct domains units;
    size_t width; /* units of a part; with divides_all, the least */
    size_t parts;
    struct unit_span *groups;
    size_t group_count;
};

static int compare_numbers(const void *a, const void *b)
{
    return hwloc_bitmap_compare_first(*(const hwloc_bitmap_t *)a, *(const hwloc_bitmap_t *)b);
}

static int find_units(struct division *division, const struct topology *topology, uint32_t ranks,
                      struct error *err)
{
    const struct bind_rule *bind = division->bind;
    division->level = bind->level;
    if (bind->may_use_threads && (size_t)ranks * bind->count > domains_count(topology, bind->level))
        division->level = LEVEL_THREAD;
    struct domains *units = &division->units;
    if (domains_require(units, topology, division->level, err) < 0)
        return -1;
    if (bind->order == PARTS_BY_NUMBER)
        qsort(units->sets, units->count, sizeof(hwloc_bitmap_t), compare_numbers);

    /* Intel MPI cuts a domain down to the node. */
    if (bind->count > units->count && !bind->from_intel && !bind->divides_all) {
        error_set(err, "a rank needs %u %ss", bind->count, level_noun(division->level));
        return domains_advise(topology, err);
    }
    size_t room = bind->divides_all ? units->count / ranks : units->count;
    size_t width = MIN(bind->count, room);
    division->width = width > 0 ? width : 1;
    division->parts = MIN(ranks, units->count / division->width);
    return 0;
}

/* Units and objects are both in logical order, so an object's units follow each other. */
static void form_groups(struct division *division, const struct topology *topology,
                        enum level level)
{
    const struct domains *units = &division->units;
    struct domains objects = domains_find(topology, level, topology->allowed);
    free(division->groups);
    division->groups = memory_zeroed(objects.count + 1, sizeof *division->groups);
    division->group_count = 0;
    size_t next = 0;
    for (size_t i = 0; i <= objects.count; i++) {
        struct unit_span group = {.first = next};
        /* A last group takes the units that are in no object. */
        while (next < units->count &&
               (i == objects.count || hwloc_bitmap_intersects(units->sets[next], objects.sets[i])))
            next++;
        group.count = next - group.first;
        if (group.count > 0)
            division->groups[division->group_count++] = group;
    }
    domains_free(&objects);
}

/* Each rank goes to the group that would have the most units per rank. Returns whether all fit. */
static bool apportion(struct division *division)
{
    struct unit_span *end = division->groups + division->group_count;
    for (size_t i = 0; i < division->parts; i++) {
        struct unit_span *best = division->groups;
        for (struct unit_span *group = best + 1; group < end; group++) {
            if (group->count * (best->ranks + 1) > best->count * (group->ranks + 1))
                best = group;
        }
        best->ranks++;
    }
    for (const struct unit_span *group = division->groups; group < end; group++) {
        bool is_wasted = division->bind->divides_all && group->ranks == 0;
        if (is_wasted || group->ranks * division->width > group->count)
            return false;
    }
    return true;
}

static void choose_groups(struct division *division, const struct topology *topology)
{
    enum part_order order = division->bind->order;
    bool is_balanced = order != PARTS_COMPACT && order != PARTS_BY_NUMBER;
    /* The whole machine, which comes last, always fits. */
    for (enum level level = is_balanced ? LEVEL_NUMA : LEVEL_MACHINE;; level--) {
        form_groups(division, topology, level);
        if (apportion(division))
            return;
    }
}

static struct share take_part(const struct division *division, struct unit_span *group)
{
    const struct bind_rule *bind = division->bind;
    size_t index = group->placed++;
    size_t equal = group->count / group->ranks;
    size_t spare = group->count % group->ranks;
    size_t first = index * division->width;
    if (bind->divides_all || bind->order == PARTS_SPREAD || bind->order == PARTS_SCATTER)
        first = index * equal + MIN(index, spare);
    size_t width = bind->divides_all ? equal + (index < spare) : division->width;

    struct share share = {bitmap_create(), division->level >= LEVEL_CORE};
    for (size_t i = 0; i < width; i++)
        hwloc_bitmap_or(share.cpus, share.cpus, division->units.sets[group->first + first + i]);
    return share;
}

static void take_parts(const struct division *division, struct share *shares)
{
    size_t taken = 0;
    for (size_t i = 0; taken < division->parts; i = (i + 1) % division->group_count) {
        struct unit_span *group = &division->groups[i];
        while (group->placed < group->ranks) {
            shares[taken++] = take_part(division, group);
            if (division->bind->order == PARTS_SCATTER)
                break;
        }
    }
}

int parts_divide(const struct topology *topology, const struct bind_rule *bind,
                 struct share *shares, uint32_t count, struct error *err)
{
    if (count == 0)
        return 0;
    struct division division = {.bind = bind};
    int result = find_units(&division, topology, count, err);
    if (result == 0) {
        choose_groups(&division, topology);
        take_parts(&division, shares);
        for (size_t i = division.parts; i < count; i++) {
            shares[i] = shares[i - division.parts];
            shares[i].cpus = bitmap_copy(shares[i].cpus);
        }
    }
    free(division.groups);
    domains_free(&division.units);
    return result;
}

int parts_split_shared(const struct topology *topology, struct share *shares, uint32_t count,
                       struct error *err)
{
    const struct bind_rule equal_parts = bind_rule_equal_parts();
    uint32_t *members = memory_zeroed(count, sizeof *members);
    struct share *parts = memory_zeroed(count, sizeof *parts);
    int result = 0;
    for (uint32_t first = 0; first < count && result == 0; first++) {
        if (shares[first].exclusive)
            continue;
        uint32_t found = 0;
        for (uint32_t i = first; i < count; i++) {
            if (!shares[i].exclusive && hwloc_bitmap_isequal(shares[i].cpus, shares[first].cpus))
                members[found++] = i;
        }
        struct topology object = {topology->hwloc, shares[first].cpus};
        result = parts_divide(&object, &equal_parts, parts, found, err);
        for (uint32_t i = 0; i < found && result == 0; i++) {
            shares_clear(&shares[members[i]], 1);
            shares[members[i]] = parts[i];
        }
    }
    free(members);
    free(parts);
    return result;
}
