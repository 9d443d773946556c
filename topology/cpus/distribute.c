#include "topology/cpus/distribute.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

struct unit_group {
    size_t *units; /* indices of those that it touches */
    size_t count;
    size_t room;  /* how far DEALT goes before ranks are in each other's way */
    size_t dealt; /* beyond COUNT once units are given again */
};

struct dealer {
    const struct policy *policy;
    size_t per_rank; /* units */
    struct domains units;
    struct unit_group *groups;
    size_t group_count;
    size_t next_group;
    size_t lap; /* how often a unit may have been given so far */
};

static struct unit_group group_of(const struct domains *units, hwloc_const_bitmap_t cpus)
{
    struct unit_group group = {0};
    for (size_t i = 0; i < units->count; i++) {
        if (!hwloc_bitmap_intersects(units->sets[i], cpus))
            continue;
        group.units = memory_grow(group.units, group.count, sizeof *group.units);
        group.units[group.count++] = i;
    }
    return group;
}

/* Whether each rank gets one socket, cache or the like, which has room for several. */
static bool roams_in_one_unit(const struct bind_rule *bind)
{
    return bind->kind == BIND_OBJECTS && bind->level < LEVEL_CORE && bind->count == 1;
}

static size_t room_of(const struct dealer *dealer, const struct unit_group *group)
{
    const struct policy *policy = dealer->policy;
    bool group_is_unit = !policy->map.count || policy->map.level == policy->bind.level;
    if (roams_in_one_unit(&policy->bind) && group_is_unit && group->count == 1)
        return (size_t)hwloc_bitmap_weight(dealer->units.sets[group->units[0]]);
    return group->count > dealer->per_rank ? group->count : dealer->per_rank;
}

static void form_groups(struct dealer *dealer, const struct domains *objects, size_t per_group)
{
    /* PE=n promises cores of a rank's own, so objects join up until they hold a rank. */
    const struct map_rule *map = &dealer->policy->map;
    bool must_hold_rank = (map->cores_per_rank || dealer->policy->depth) && !map->per_object;
    size_t least = must_hold_rank ? dealer->per_rank : 1;

    dealer->groups = memory_zeroed(objects->count, sizeof *dealer->groups);
    hwloc_bitmap_t cpus = bitmap_create();
    for (size_t i = 0; i < objects->count; i++) {
        hwloc_bitmap_or(cpus, cpus, objects->sets[i]);
        if ((i + 1) % per_group != 0 && i + 1 < objects->count)
            continue;
        struct unit_group group = group_of(&dealer->units, cpus);
        if (group.count < least) {
            free(group.units);
            continue;
        }
        group.room = room_of(dealer, &group);
        dealer->groups[dealer->group_count++] = group;
        hwloc_bitmap_zero(cpus);
    }
    hwloc_bitmap_free(cpus);
}

static int too_few_units(const struct dealer *dealer, const struct topology *topology,
                         enum level place, size_t available, struct error *err)
{
    const struct bind_rule *bind = &dealer->policy->bind;
    enum level unit = bind->kind == BIND_DEPTH ? LEVEL_THREAD : bind->level;
    error_set(err, "a rank needs %zu %s%s, but %s %s has %zu", dealer->per_rank, level_noun(unit),
              text_plural(dealer->per_rank), place == LEVEL_MACHINE ? "the" : "one",
              level_noun(place), available);
    domains_advise(topology, err);
    return -1;
}

static int prepare(struct dealer *dealer, const struct topology *topology, struct error *err)
{
    const struct bind_rule *bind = &dealer->policy->bind;
    const struct map_rule *map = &dealer->policy->map;
    if (bind->kind == BIND_DEPTH)
        dealer->units = domains_of_cpus(topology);
    else if (domains_require(&dealer->units, topology, bind->level, err) < 0)
        return -1;
    if (dealer->per_rank > dealer->units.count)
        return too_few_units(dealer, topology, LEVEL_MACHINE, dealer->units.count, err);

    bool mapped = map->per_object || (map->count && !bind->ignores_map);
    enum level level = LEVEL_MACHINE;
    if (mapped)
        level = map->level;
    else if (roams_in_one_unit(bind))
        level = bind->level; /* the same order, but a small socket can be passed over */
    struct domains objects;
    if (domains_require(&objects, topology, level, err) < 0)
        return -1;
    form_groups(dealer, &objects, mapped ? map->count : 1);
    domains_free(&objects);
    if (dealer->group_count == 0)
        return too_few_units(dealer, topology, level, 0, err);
    for (size_t i = 0; map->per_object && i < dealer->group_count; i++) {
        if (dealer->groups[i].count < dealer->per_rank)
            return too_few_units(dealer, topology, level, dealer->groups[i].count, err);
    }
    return 0;
}

/* Passes over groups that are full while others are not, as on a node with unequal cores. */
static struct unit_group *next_with_room(struct dealer *dealer)
{
    for (;; dealer->lap++) {
        for (size_t tried = 0; tried < dealer->group_count; tried++) {
            struct unit_group *group = &dealer->groups[dealer->next_group];
            dealer->next_group = (dealer->next_group + 1) % dealer->group_count;
            if (group->dealt + dealer->per_rank <= group->room * dealer->lap)
                return group;
        }
        dealer->next_group = 0;
    }
}

static hwloc_bitmap_t take_units(const struct dealer *dealer, struct unit_group *group)
{
    hwloc_bitmap_t cpus = bitmap_create();
    size_t taken = dealer->policy->bind.first_only ? 1 : dealer->per_rank;
    for (size_t i = 0; i < taken; i++) {
        /* A rank that is larger than its group reaches into the units that follow. */
        size_t unit = group->count < dealer->per_rank
                          ? (group->units[0] + i) % dealer->units.count
                          : group->units[(group->dealt + i) % group->count];
        hwloc_bitmap_or(cpus, cpus, dealer->units.sets[unit]);
    }
    group->dealt += dealer->per_rank;
    return cpus;
}

static int widen(const struct topology *topology, enum level level, struct share *shares,
                 uint32_t count, struct error *err)
{
    struct domains objects;
    if (domains_require(&objects, topology, level, err) < 0)
        return -1;
    for (uint32_t rank = 0; rank < count; rank++) {
        for (size_t i = 0; i < objects.count; i++) {
            if (hwloc_bitmap_intersects(shares[rank].cpus, objects.sets[i]))
                hwloc_bitmap_or(shares[rank].cpus, shares[rank].cpus, objects.sets[i]);
        }
    }
    domains_free(&objects);
    return 0;
}

static bool is_exclusive(const struct policy *policy)
{
    const struct bind_rule *bind = &policy->bind;
    if (bind->level != LEVEL_CORE)
        return bind->level == LEVEL_THREAD;
    /* To count in hardware threads and bind to cores is to ask that ranks share cores. */
    bool counts_threads = bind->kind == BIND_DEPTH ||
                          (policy->map.level == LEVEL_THREAD && !policy->map.cores_per_rank);
    return !counts_threads;
}

int distribute_shares(const struct topology *topology, const struct policy *policy,
                      struct share *shares, uint32_t count, struct error *err)
{
    struct dealer dealer = {.policy = policy, .per_rank = policy->bind.count, .lap = 1};
    uint32_t per_object = policy->map.per_object;
    int result = prepare(&dealer, topology, err);
    for (uint32_t i = 0; i < count && result == 0; i++) {
        struct unit_group *group = per_object ? &dealer.groups[i / per_object % dealer.group_count]
                                              : next_with_room(&dealer);
        shares[i] = (struct share){take_units(&dealer, group), is_exclusive(policy)};
    }
    if (result == 0 && policy->bind.kind == BIND_DEPTH)
        result = widen(topology, policy->bind.level, shares, count, err);

    for (size_t i = 0; i < dealer.group_count; i++)
        free(dealer.groups[i].units);
    free(dealer.groups);
    domains_free(&dealer.units);
    return result;
}
