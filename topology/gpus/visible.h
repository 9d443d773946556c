/* visible: the GPUs that the ranks' environment lets them see, and the variables that show a rank
 * only some of those. */
#pragma once

#include "base/strings.h"
#include "topology/gpus/gpus.h"

struct visible_gpu {
    char *name;            /* as the vendor's variable spells it: an index or a UUID */
    const struct gpu *gpu; /* NULL if we cannot tell which it is */
};

struct visible {
    struct visible_gpu *items;
    size_t count;
    enum gpu_vendor vendor;
    char *const *envp;
    const char *limit; /* the NAME=VALUE that cut the list down last, or NULL */
};

/* Borrows GPUS and ENVP, which may be NULL. */
struct visible visible_find(const struct gpus *gpus, char *const *envp);
void visible_free(struct visible *visible);

/* Adds to ENV what shows a rank the COUNT GPUs of NAMES, which commas separate, and no others. */
void visible_select(const struct visible *visible, const char *names, size_t count,
                    struct strings *env);
