/* idset: a set of numbers, such as ranks, nodes or CPUs. It is kept as ranges, because such numbers
 * are mostly consecutive. No member may be UINT32_MAX. */
#pragma once

#include "base/pack.h"

struct id_range {
    uint32_t first;
    uint32_t last;
};

/* Starts zeroed. */
struct idset {
    struct id_range *items; /* ascending */
    size_t count;
};

/* These two are quick if the new members are higher than all others. */
void idset_add(struct idset *set, uint32_t id);
void idset_add_range(struct idset *set, struct id_range range);

void idset_add_all(struct idset *set, const struct idset *more);
void idset_remove(struct idset *set, uint32_t id);
void idset_free(struct idset *set);

bool idset_has(const struct idset *set, uint32_t id);

/* The number of members: all of them, or those below END. */
uint32_t idset_size(const struct idset *set);
uint32_t idset_size_below(const struct idset *set, uint32_t end);

/* Reads a list such as "7,0-3" into an empty SET, which needs freeing after a failure too. */
bool idset_parse(struct idset *set, struct bytes text, uint32_t max);

/* Appends such as "0-2,4", and "..." once it is past WIDTH. Returns how many members it named. */
uint32_t idset_write(const struct idset *set, size_t width, struct buffer *out);

void idset_pack(struct buffer *out, const struct idset *set);
void idset_unpack(struct unpack *in, uint32_t max, struct idset *set);
