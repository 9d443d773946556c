/* comm: communicators. */
#pragma once

#include "mpi/object/attributes.h"
#include "mpi/object/group.h"

struct info;

/* A communicator's messages travel in several contexts, which never match each other. */
enum context_use {
    CONTEXT_USER,
    CONTEXT_COLLECTIVE,
    CONTEXT_PARTITIONED,
    CONTEXT_PRIVATE, /* for making communicators */
    CONTEXT_USE_COUNT,
};

/* Why a call that is no collective operation of the user's has to reach all members. */
enum comm_purpose {
    PURPOSE_BEGIN,
    PURPOSE_END, /* of MPI, or of the communicator, window or file */
    PURPOSE_SPLIT,
    PURPOSE_MERGE,
    PURPOSE_GRAPH,
    PURPOSE_HANDSHAKE,
    PURPOSE_SPAWN,
    PURPOSE_STREAMS,
    PURPOSE_WINDOW,
    PURPOSE_FILE,
    PURPOSE_COUNT,
};

struct comm {
    struct object object;
    uint64_t context; /* a multiple of CONTEXT_USE_COUNT, the same at every member */
    int rank;
    int size;
    struct group *group;
    struct group *peers; /* whom a rank argument means: the remote group, or `group` again */
    struct vci *vci;
    uint8_t *peer_vcis;            /* by rank in `peers`; NULL if all use their default one */
    int requests;                  /* which share one reference; under the VCI's lock */
    struct streams *streams;       /* NULL unless it is a stream communicator; see stream/ */
    struct comm *local;            /* of an intercommunicator: an intracommunicator of `group` */
    struct session *session;       /* NULL in the world model */
    struct neighbors *neighbors;   /* NULL without a virtual topology */
    struct hierarchy *coll;        /* what coll/ keeps; NULL until it needs something */
    struct send_buffer *buffer;    /* from MPI_Comm_attach_buffer */
    uint32_t collectives_begun[3]; /* for each form of call; gives them their tags */
    bool freed;                    /* by the user; requests may keep it alive */
    uint64_t children;             /* how often all members have made a communicator from it */
    struct virtual_topology *topology; /* holds `neighbors` */
    struct job_connection *tie;        /* NULL unless it spans jobs; see dynamic/connected_jobs.h */
    struct attributes attributes;
    struct comm *internal[PURPOSE_COUNT]; /* NULL until used; see comm_internal */
    const struct comm *serves;            /* of one of those: the communicator that has it */

    /* Under objects_lock. */
    char *name;
    unsigned assertions;  /* a bit for each mpi_assert_ hint that is true; see comm_hints.c */
    char *asserted_kinds; /* mpi_assert_memory_alloc_kinds */
};

/* The ranks that neighbourhood collectives talk to, in the order of the buffers. A Cartesian
 * topology has MPI_PROC_NULL at its edges, and may have the same rank on both sides. */
struct neighbors {
    bool cartesian;
    int source_count;
    int destination_count;
    int *sources;
    int *destinations;
};

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->local != NULL;
}

/* An intracommunicator of GROUP, which has us, for the library's own use. It needs no messages:
 * the members give the same PARENT and SALT, and no other child of PARENT that shares a member has
 * that salt. It has PARENT's VCIs, and holds no reference to PARENT. */
struct comm *comm_derive(const struct comm *parent, struct group *group, uint64_t salt);

/* COMM's copy for that purpose, which lasts as long as COMM. The library runs its own collectives
 * there, so that ranks that are in different calls wait, and do not take each other's messages. */
struct comm *comm_internal(struct comm *comm, enum comm_purpose purpose);

/* Fills a zeroed COMM, all but its object. Retains GROUP. The low bits of CONTEXT are dropped. */
void comm_init(struct comm *comm, struct group *group, uint64_t context);

/* Frees what only the user's calls need, which leaves COMM fit for the transfers under way. */
void comm_strip(struct comm *comm);

/* Retains the groups; REMOTE is NULL for an intracommunicator. It has the default VCI, and
 * the session and error handler of PARENT, or if that is NULL the session of GROUP. */
struct comm *comm_create(const struct comm *parent, struct group *group, struct group *remote,
                         uint64_t context);

/* Puts a new COMM on our VCI, from which it talks to PEER_VCIS. Takes that array over. */
void comm_set_vcis(struct comm *comm, struct vci *vci, uint8_t *peer_vcis);

static inline int comm_peer_vci(const struct comm *comm, int rank)
{
    return comm->peer_vcis ? comm->peer_vcis[rank] : 0;
}

/* A context for the next child of PARENT. Every member must call this, also one that gets no child,
 * and so all know the result without a message. */
uint64_t comm_next_context(struct comm *parent);

/* A context that no other process, and no other call, comes up with. */
uint64_t comm_draw_context(void);

/* MPI_Comm_create_from_group without hints. Leaves *NEWCOMM alone unless GROUP has us. */
int comm_create_for_group(struct group *group, const char *stringtag, struct errhandler *handler,
                          struct comm **newcomm);

/* MPI_Comm_dup without the streams. */
int comm_duplicate(struct comm *comm, struct comm **newcomm);

/* MPI_Comm_split with a wider colour. A negative one gives NULL. */
int comm_split(struct comm *comm, int64_t color, int key, struct comm **newcomm);

/* Takes the hints that it knows from INFO. Either may be NULL. */
void comm_apply_hints(struct comm *comm, struct info *info);
/* Sets mpi_memory_alloc_kinds in INFO, for COMM or for a window or a file that is made on it. */
void comm_describe_memory_kinds(const struct comm *comm, struct info *info);

/* These fail with MPI_ERR_COMM. NAME is the parameter's. */
int comm_check_intra(const struct comm *comm, const char *name);
int comm_check_inter(const struct comm *comm, const char *name);
