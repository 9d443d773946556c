/* route: the links that a message crosses from one host to another. Where there is a choice, it is
 * the one that SimGrid is seen to make. */
#pragma once

#include "simulator/platform.h"

/* It has no padding, so it can be a key. */
struct link_name {
    uint32_t family; /* such as the level or dimension */
    uint32_t cable;
    uint64_t from;
    uint64_t to;
};

struct route_hop {
    struct link_name name;
    struct link_kind kind;
};

struct link_route {
    size_t length;
    struct route_hop hops[TORUS_SIDES_MAX + 1]; /* halfway round each side, and the limiters */
};

/* FROM and TO are positions in the platform's hosts. */
void route_find(const struct platform *platform, uint32_t from, uint32_t to,
                struct link_route *route);
