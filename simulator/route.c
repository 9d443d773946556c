#include "simulator/route.h"

/* The families of links beyond the levels. */
enum {
    FAMILY_HOST = PLATFORM_LEVELS_MAX,
    FAMILY_BACKBONE,
    FAMILY_LOOPBACK,
    FAMILY_HOST_LIMITER,
    FAMILY_SWITCH_LIMITER,
};

#define SWITCH UINT64_MAX

static void add(struct link_route *route, struct link_kind kind, struct link_name name)
{
    if (kind.sharing != SHARING_SPLIT && name.from > name.to)
        name = (struct link_name){name.family, name.cable, name.to, name.from};
    if (kind.bandwidth > 0)
        route->hops[route->length++] = (struct route_hop){name, kind};
}

/* One link for all that enters and leaves the host or switch NAME. */
static void add_limiter(const struct platform *platform, uint32_t family, uint64_t name,
                        struct link_route *route)
{
    add(route, platform->limiter, (struct link_name){family, .from = name});
}

static void route_flat(const struct platform *platform, uint32_t from, uint32_t to,
                       struct link_route *route)
{
    add(route, platform->link, (struct link_name){FAMILY_HOST, 0, from, SWITCH});
    add(route, platform->backbone, (struct link_name){.family = FAMILY_BACKBONE});
    add(route, platform->link, (struct link_name){FAMILY_HOST, 0, SWITCH, to});
}

/* The shorter way round. Halfway round it is upward, except from the middle to 0. */
static bool goes_upward(uint32_t from, uint32_t to, uint32_t side)
{
    uint32_t distance = (to + side - from) % side;
    return 2 * distance == side ? to != 0 : 2 * distance < side;
}

/* One dimension after another. */
static void route_torus(const struct platform *platform, uint32_t from, uint32_t to,
                        struct link_route *route)
{
    uint32_t stride = 1;
    for (uint32_t dimension = 0; dimension < platform->level_count; dimension++) {
        uint32_t side = platform->sizes[dimension];
        uint32_t place = from / stride % side;
        uint32_t goal = to / stride % side;
        uint32_t step = goes_upward(place, goal, side) ? 1 : side - 1;
        while (place != goal) {
            uint32_t next_place = (place + step) % side;
            uint32_t next = from - place * stride + next_place * stride;
            add(route, platform->link, (struct link_name){dimension, 0, from, next});
            if (next != to)
                add_limiter(platform, FAMILY_HOST_LIMITER, next, route);
            from = next;
            place = next_place;
        }
        stride *= side;
    }
}

/* A switch is known by the subtree below it, and by the parents that were chosen on the way up. */
static uint64_t switch_name(uint32_t level, uint32_t subtree, uint32_t choices)
{
    return (uint64_t)level << 56 | (uint64_t)subtree << 28 | choices;
}

/* A switch's ports downward go through its children once for each cable. A message takes the first
 * port to CHILD that is above the one it took a level higher, and otherwise the sender's cable. */
static uint32_t choose_cable_down(const struct platform *platform, uint32_t level, uint32_t from,
                                  uint32_t child, uint64_t *port)
{
    uint64_t children = platform->sizes[level];
    uint64_t cable = *port < child ? 0 : (*port - child) / children + 1;
    if (cable >= platform->cables[level])
        cable = from % platform->cables[level];
    *port = cable * children + child;
    return (uint32_t)cable;
}

/* Up to the lowest common level, and down. The receiver's number chooses among the parents and the
 * cables upward. */
static void route_fat_tree(const struct platform *platform, uint32_t from, uint32_t to,
                           struct link_route *route)
{
    uint32_t below = 1; /* the hosts in a subtree of this level */
    uint32_t choices = 1;
    uint32_t level = 0;
    do {
        uint32_t parents = platform->parents[level];
        uint32_t cable = to / choices / parents % platform->cables[level];
        uint64_t child = switch_name(level, from / below, to % choices);
        below *= platform->sizes[level];
        choices *= parents;
        uint64_t parent = switch_name(level + 1, from / below, to % choices);
        add(route, platform->link, (struct link_name){level, cable, child, parent});
        add_limiter(platform, FAMILY_SWITCH_LIMITER, parent, route);
        level++;
    } while (from / below != to / below);
    for (uint64_t port = INT64_MAX; level-- > 0;) {
        uint64_t parent = switch_name(level + 1, to / below, to % choices);
        below /= platform->sizes[level];
        choices /= platform->parents[level];
        uint64_t child = switch_name(level, to / below, to % choices);
        uint32_t cable =
            choose_cable_down(platform, level, from, to / below % platform->sizes[level], &port);
        add(route, platform->link, (struct link_name){level, cable, parent, child});
        if (level > 0)
            add_limiter(platform, FAMILY_SWITCH_LIMITER, child, route);
    }
}

/* A router, by its group, its chassis and its place there. */
struct router {
    uint32_t at[DRAGONFLY_HOSTS];
};

static struct router router_of(const struct platform *platform, uint32_t host)
{
    struct router router;
    for (int level = DRAGONFLY_ROUTERS; level >= 0; level--) {
        host /= platform->sizes[level + 1];
        router.at[level] = host % platform->sizes[level];
    }
    return router;
}

static uint64_t router_name(struct router router)
{
    return (uint64_t)router.at[0] << 42 | (uint64_t)router.at[1] << 21 | router.at[2];
}

/* Cables side by side act as one wider link. */
static void cross(const struct platform *platform, uint32_t level, struct router *here,
                  struct router next, struct link_route *route)
{
    struct link_kind kind = platform->link;
    kind.bandwidth *= platform->cables[level];
    add(route, kind, (struct link_name){level, 0, router_name(*here), router_name(next)});
    add_limiter(platform, FAMILY_SWITCH_LIMITER, router_name(*here), route);
    *here = next;
}

/* Returns whether there was a link to cross. */
static bool move(const struct platform *platform, uint32_t level, struct router *here,
                 uint32_t place, struct link_route *route)
{
    if (here->at[level] == place)
        return false;
    struct router next = *here;
    next.at[level] = place;
    cross(platform, level, here, next, route);
    return true;
}

/* Router G of a group's first chassis has the link to group G. */
static void route_dragonfly(const struct platform *platform, uint32_t from, uint32_t to,
                            struct link_route *route)
{
    struct router here = router_of(platform, from);
    struct router goal = router_of(platform, to);
    uint32_t own_group = here.at[DRAGONFLY_GROUPS];
    uint32_t group = goal.at[DRAGONFLY_GROUPS];
    add(route, platform->link, (struct link_name){FAMILY_HOST, 0, from, SWITCH});
    if (own_group != group) {
        move(platform, DRAGONFLY_ROUTERS, &here, group, route);
        move(platform, DRAGONFLY_CHASSIS, &here, 0, route);
        cross(platform, DRAGONFLY_GROUPS, &here, (struct router){{group, 0, own_group}}, route);
    }
    /* After this link SimGrid goes on from the first chassis, wherever the link was. */
    if (move(platform, DRAGONFLY_ROUTERS, &here, goal.at[DRAGONFLY_ROUTERS], route))
        here.at[DRAGONFLY_CHASSIS] = 0;
    move(platform, DRAGONFLY_CHASSIS, &here, goal.at[DRAGONFLY_CHASSIS], route);
    add_limiter(platform, FAMILY_SWITCH_LIMITER, router_name(goal), route);
    add(route, platform->link, (struct link_name){FAMILY_HOST, 0, SWITCH, to});
}

void route_find(const struct platform *platform, uint32_t from, uint32_t to,
                struct link_route *route)
{
    route->length = 0;
    if (from == to && platform->loopback.bandwidth > 0) {
        add(route, platform->loopback, (struct link_name){FAMILY_LOOPBACK, .from = from});
        return;
    }
    add_limiter(platform, FAMILY_HOST_LIMITER, from, route);
    if (platform->shape == SHAPE_TORUS)
        route_torus(platform, from, to, route);
    else if (platform->shape == SHAPE_FAT_TREE)
        route_fat_tree(platform, from, to, route);
    else if (platform->shape == SHAPE_DRAGONFLY)
        route_dragonfly(platform, from, to, route);
    else
        route_flat(platform, from, to, route);
    /* In the other shapes, a host's own message passes its limiter only once. */
    if (from != to || platform->shape == SHAPE_FAT_TREE || platform->shape == SHAPE_DRAGONFLY)
        add_limiter(platform, FAMILY_HOST_LIMITER, to, route);
}
