/* launcher: what the runtime needs of whatever started it. choice.c chooses one of these. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct identity {
    char *job; /* the same at every rank, and different from other jobs' on this node */
    int rank;
    int size;
};

/* A node's hardware, as hwloc describes it. At most one of these is set. */
struct topology_offer {
    char *xml_path; /* the caller frees it */
    void *loaded;   /* an hwloc_topology_t, which stays the launcher's */
};

struct launcher {
    /* May be called again after `close`. */
    int (*open)(struct identity *identity, struct error *err);
    void (*close)(void);

    /* Gives each rank's node a number below the job's size. 1 if it did, 0 if it does not know. */
    int (*find_nodes)(int *node_of, struct error *err);

    /* Others can get a value after the next fence. Both are words of at most 600 bytes, and the
     * caller frees what it gets. */
    int (*put)(const char *key, const char *value, struct error *err);
    char *(*get)(int rank, const char *key, struct error *err);

    /* A fence over the job, in two halves, with no other request between them. */
    int (*enter_fence)(struct error *err);
    int (*leave_fence)(struct error *err);

    /* Each of the three is -1 or NULL if unknown. The caller frees the text. */
    int (*appnum)(void);
    int (*universe_size)(void);
    char *(*memory_kinds)(void);

    /* Leaves OFFER as it is if the launcher has no topology. May be NULL. */
    int (*find_topology)(struct topology_offer *offer, struct error *err);

    /* Returns if the caller must exit by itself. */
    void (*abort)(int status);
};

extern const struct launcher launcher_pmi;
extern const struct launcher launcher_none;
