/* platform: the cluster that is simulated, from the elements of a SimGrid platform file. Whatever
 * would change a result and is not modelled is refused by name. */
#pragma once

#include "base/strings.h"
#include "simulator/xml/xml.h"

#include <stdint.h>

enum {
    PLATFORM_FILE_MAX = 1 << 20,
    PLATFORM_HOSTS_MAX = 1 << 20,
    PLATFORM_LEVELS_MAX = 8,
    /* So that a route has a bounded length. */
    TORUS_SIDES_MAX = 2048,
};

enum cluster_shape {
    SHAPE_FLAT,
    SHAPE_TORUS,
    SHAPE_FAT_TREE,
    SHAPE_DRAGONFLY,
};

enum link_sharing {
    SHARING_SPLIT,    /* each direction has the bandwidth */
    SHARING_JOINT,    /* both together have it */
    SHARING_FAT_PIPE, /* each flow has it */
};

/* A kind of link. It is absent if its bandwidth is 0. */
struct link_kind {
    double bandwidth;
    double latency;
    enum link_sharing sharing;
};

/* The levels of a dragonfly. */
enum {
    DRAGONFLY_GROUPS,
    DRAGONFLY_CHASSIS,
    DRAGONFLY_ROUTERS,
    DRAGONFLY_HOSTS,
};

/* Starts zeroed. */
struct platform {
    struct strings hosts;
    uint32_t cores;
    double speed;
    double real_speed; /* of this machine, or 0 if it is taken to be the hosts' */
    struct link_kind link, backbone, loopback, limiter;

    enum cluster_shape shape;
    uint32_t level_count;                  /* or dimensions */
    uint32_t sizes[PLATFORM_LEVELS_MAX];   /* sides, or children; the hosts are their product */
    uint32_t parents[PLATFORM_LEVELS_MAX]; /* in a fat tree */
    uint32_t cables[PLATFORM_LEVELS_MAX];  /* links side by side */

    uint32_t eager_below;
    uint32_t buffered_below;
};

/* PLATFORM needs freeing whatever the result. */
int platform_parse(struct platform *platform, struct bytes text, const struct xml_module *xml,
                   struct error *err);
void platform_free(struct platform *platform);
