/* namelist: the names of nodes, in a size that follows their pattern and not their number.
 * Every proxy holds all names, so spelling them out would cost the square of the node count. */
#pragma once

#include "base/pack.h"

/* COUNT names that differ only in a number, which goes up by one: "n08-ib", "n09-ib", "n10-ib". */
struct name_run {
    char *prefix;
    char *suffix;
    uint32_t number; /* in the first name */
    uint32_t width;  /* zeros pad the number to this; 0: one name, with no number picked out */
    uint32_t first;  /* the index of the first name */
    uint32_t count;
};

/* Starts zeroed. */
struct namelist {
    struct name_run *runs;
    size_t run_count;
    uint32_t count;
};

void namelist_add(struct namelist *list, const char *name);
void namelist_free(struct namelist *list);

/* INDEX is below the count. The caller frees the name. */
char *namelist_name(const struct namelist *list, uint32_t index);

void namelist_pack(struct buffer *out, const struct namelist *list);
void namelist_unpack(struct unpack *in, struct namelist *list);
