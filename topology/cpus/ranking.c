#include "topology/cpus/ranking.h"

#include <string.h>

/* Moves the first share that touches OBJECT to the front, and returns whether there is one. */
static bool move_to_front(hwloc_const_bitmap_t object, struct share *shares, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct share share = shares[i];
        if (share.cpus && hwloc_bitmap_intersects(share.cpus, object)) {
            memmove(shares + 1, shares, i * sizeof *shares);
            shares[0] = share;
            return true;
        }
    }
    return false;
}

void ranking_apply(const struct topology *topology, enum level level, struct share *shares,
                   uint32_t count)
{
    struct domains objects = domains_find(topology, level, topology->allowed);
    uint32_t ranked = 0;
    uint32_t before;
    do {
        before = ranked;
        for (size_t i = 0; i < objects.count; i++)
            ranked += move_to_front(objects.sets[i], shares + ranked, count - ranked);
    } while (ranked > before);
    domains_free(&objects);
}
