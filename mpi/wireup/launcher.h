/* launcher: what the runtime needs of whatever started it. wireup.c chooses one of these. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct identity {
    char *job; /* the same at every rank, and different from other jobs' on this node */
    int rank;
    int size;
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

    /* Returns if the caller must exit by itself. */
    void (*abort)(int status);
};

extern const struct launcher launcher_pmi;
extern const struct launcher launcher_none;
