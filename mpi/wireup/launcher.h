/* launcher: what the runtime needs of whatever started it. detect_launcher.c chooses one of these.
 */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/wait_record.h"

#include <stdbool.h>
#include <stdint.h>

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

/* One program of a spawn. */
struct spawn_command {
    const char *program;
    char *const *arguments; /* ends with NULL; may be NULL */
    int size;
    struct strings info; /* key, value, key, value... of those that spawn_key_find knows */
};

struct spawn {
    const struct spawn_command *commands;
    int command_count;
    const char *port; /* for the children to connect to */
    uint64_t id;
};

enum spawn_step {
    SPAWN_CHECK,   /* fails if the launcher knows that the children will never connect */
    SPAWN_CONFIRM, /* the same, and says that they have */
    SPAWN_ABANDON,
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

    /* From here to process_sets, a launcher may lack what it has no use for. The caller frees
     * texts. */

    /* Returns once the launcher has agreed, which may be before the children run. */
    int (*spawn)(const struct spawn *spawn, struct error *err);
    int (*follow_spawn)(const struct spawn *spawn, enum spawn_step step, struct error *err);

    /* NULL unless MPI_Comm_spawn has started this job. */
    char *(*parent_port)(void);

    /* Services and ports are words, as pmi_escape makes them. */
    int (*publish)(const char *service, const char *port, struct error *err);
    int (*unpublish)(const char *service, struct error *err);
    char *(*lookup)(const char *service, struct error *err);

    /* As PROCESS_SETS_KEY has them, or NULL. */
    char *(*process_sets)(void);

    /* Only for our own mpiexec. It never waits, and may drop the record. May be NULL. */
    void (*tell_wait)(const struct wait_record *record);

    /* Returns if the caller must exit by itself. */
    void (*abort)(int status);
};

extern const struct launcher launcher_pmi;
extern const struct launcher launcher_none;
