#include "topology/cpus/distribute.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

/* One object of -map-by, or several that act as one. */
struct unit_group {
    size_t *units; /* indices of the units that overlap it */
    size_t count;
    size_t room; /* how large USED may get before ranks compete for CPUs */
    size_t used; /* units given out; more than COUNT once some are given twice */
};

struct distribution {
    const struct policy *policy;
    size_t per_rank; /* units */
    struct domains units;
    struct unit_group *groups;
    size_t group_count;
    size_t next_group;
    size_t round; /* how often a unit may have been given so far */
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
static bool floats_in_one_unit(const struct bind_rule *bind)
{
    return bind->kind == BIND_OBJECTS && bind->level < LEVEL_CORE && bind->count == 1;
}

static size_t room_of(const struct distribution *state, const struct unit_group *group)
{
    const struct policy *policy = state->policy;
    bool group_is_unit = !policy->map.count || policy->map.level == policy->bind.level;
    if (floats_in_one_unit(&policy->bind) && group_is_unit && group->count == 1)
        return (size_t)hwloc_bitmap_weight(state->units.sets[group->units[0]]);
    return group->count > state->per_rank ? group->count : state->per_rank;
}

static void form_groups(struct distribution *state, const struct domains *objects, size_t per_group)
{
    /* PE=n promises cores of a rank's own, so objects join up until they hold a rank. */
    const struct map_rule *map = &state->policy->map;
    bool must_hold_rank = (map->cores_per_rank || state->policy->depth) && !map->per_object;
    size_t least = must_hold_rank ? state->per_rank : 1;

    state->groups = memory_zeroed(objects->count, sizeof *state->groups);
    hwloc_bitmap_t cpus = bitmap_create();
    for (size_t i = 0; i < objects->count; i++) {
        hwloc_bitmap_or(cpus, cpus, objects->sets[i]);
        if ((i + 1) % per_group != 0 && i + 1 < objects->count)
            continue;
        struct unit_group group = group_of(&state->units, cpus);
        if (group.count < least) {
            free(group.units);
            continue;
        }
        group.room = room_of(state, &group);
        state->groups[state->group_count++] = group;
        hwloc_bitmap_zero(cpus);
    }
    hwloc_bitmap_free(cpus);
}

static int too_few_units(const struct distribution *state, const struct topology *topology,
                         enum level within, size_t available, struct error *err)
{
    const struct bind_rule *bind = &state->policy->bind;
    enum level unit = bind->kind == BIND_DEPTH ? LEVEL_THREAD : bind->level;
    error_set(err, "a rank needs %zu %s%s, but %s %s has %zu", state->per_rank, level_noun(unit),
              text_plural(state->per_rank), within == LEVEL_MACHINE ? "the" : "one",
              level_noun(within), available);
    domains_advise(topology, err);
    return -1;
}

static int prepare(struct distribution *state, const struct topology *topology, struct error *err)
{
    const struct bind_rule *bind = &state->policy->bind;
    const struct map_rule *map = &state->policy->map;
    if (bind->kind == BIND_DEPTH)
        state->units = domains_of_cpus(topology);
    else if (domains_require(&state->units, topology, bind->level, err) < 0)
        return -1;
    if (state->per_rank > state->units.count)
        return too_few_units(state, topology, LEVEL_MACHINE, state->units.count, err);

    bool mapped = map->per_object || (map->count && !bind->ignores_map);
    enum level level = LEVEL_MACHINE;
    if (mapped)
        level = map->level;
    else if (floats_in_one_unit(bind))
        level = bind->level; /* the same order, but a small socket can be passed over */
    struct domains objects;
    if (domains_require(&objects, topology, level, err) < 0)
        return -1;
    form_groups(state, &objects, mapped ? map->count : 1);
    domains_free(&objects);
    if (state->group_count == 0)
        return too_few_units(state, topology, level, 0, err);
    for (size_t i = 0; map->per_object && i < state->group_count; i++) {
        if (state->groups[i].count < state->per_rank)
            return too_few_units(state, topology, level, state->groups[i].count, err);
    }
    return 0;
}

/* Passes over groups that are full while others are not, as on a node with unequal cores. */
static struct unit_group *next_with_room(struct distribution *state)
{
    for (;; state->round++) {
        for (size_t tried = 0; tried < state->group_count; tried++) {
            struct unit_group *group = &state->groups[state->next_group];
            state->next_group = (state->next_group + 1) % state->group_count;
            if (group->used + state->per_rank <= group->room * state->round)
                return group;
        }
        state->next_group = 0;
    }
}

static hwloc_bitmap_t take_units(const struct distribution *state, struct unit_group *group)
{
    hwloc_bitmap_t cpus = bitmap_create();
    size_t taken = state->policy->bind.first_only ? 1 : state->per_rank;
    for (size_t i = 0; i < taken; i++) {
        /* A rank that is larger than its group reaches into the units that follow. */
        size_t unit = group->count < state->per_rank
                          ? (group->units[0] + i) % state->units.count
                          : group->units[(group->used + i) % group->count];
        hwloc_bitmap_or(cpus, cpus, state->units.sets[unit]);
    }
    group->used += state->per_rank;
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
    struct distribution state = {.policy = policy, .per_rank = policy->bind.count, .round = 1};
    uint32_t per_object = policy->map.per_object;
    int result = prepare(&state, topology, err);
    for (uint32_t i = 0; i < count && result == 0; i++) {
        struct unit_group *group =
            per_object ? &state.groups[i / per_object % state.group_count] : next_with_room(&state);
        shares[i] = (struct share){take_units(&state, group), is_exclusive(policy)};
    }
    if (result == 0 && policy->bind.kind == BIND_DEPTH)
        result = widen(topology, policy->bind.level, shares, count, err);

    for (size_t i = 0; i < state.group_count; i++)
        free(state.groups[i].units);
    free(state.groups);
    domains_free(&state.units);
    return result;
}
