/* spawn_keys: the info keys of a spawn that say where its processes run, what they are bound to,
 * what their environment is or where their output goes. They are the MPI standard's, those of
 * MPICH, Intel MPI and Open MPI, and PMIx's directives. Any other key is ignored, as the standard
 * asks. */
#pragma once

#include <stdbool.h>

enum spawn_key_use {
    SPAWN_KEY_HOSTS,
    SPAWN_KEY_ADDED_HOSTS,
    SPAWN_KEY_HOST_FILE,
    SPAWN_KEY_ADDED_HOST_FILE,
    SPAWN_KEY_WDIR,
    SPAWN_KEY_PATH,
    SPAWN_KEY_VARIABLE, /* NAME=VALUE; the key may be repeated */
    SPAWN_KEY_MCA_PARAMETER,
    SPAWN_KEY_MEMORY_KINDS,
    SPAWN_KEY_ERROR_HANDLER,
    SPAWN_KEY_PROCESS_SET,
    SPAWN_KEY_APPNUM,
    SPAWN_KEY_SOFT,
    SPAWN_KEY_REFUSED,
    /* These hold for the whole job. */
    SPAWN_KEY_MAP_BY,
    SPAWN_KEY_RANK_BY,
    SPAWN_KEY_BIND_TO,
    SPAWN_KEY_PER_OBJECT,
    SPAWN_KEY_PER_NODE,
    SPAWN_KEY_ONE_PER_NODE,
};

/* Open MPI 5 takes a key under each of its names. Any of them may be empty. */
struct spawn_key {
    enum spawn_key_use use;
    const char *name;
    const char *attribute; /* PMIx's */
    const char *macro;     /* for that, in pmix_common.h */
};

extern const struct spawn_key spawn_keys[];
extern const unsigned spawn_key_count;

/* NULL if the key is to be ignored. The second also if VALUE asks for nothing, as "false" does. */
const struct spawn_key *spawn_key_named(const char *name);
const struct spawn_key *spawn_key_find(const char *name, const char *value);

static inline bool spawn_key_is_for_job(const struct spawn_key *key)
{
    return key->use >= SPAWN_KEY_MAP_BY;
}
