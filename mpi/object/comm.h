/* comm: the communicator as an object: its groups, its context and its slots. Making one for the
 * user needs collectives, and is done in mpi/comm/. */
#pragma once

#include "mpi/object/attributes.h"
#include "mpi/object/group.h"

/* A communicator's messages travel in several contexts, which never match each other. */
enum context_use {
    CONTEXT_USER,
    CONTEXT_COLLECTIVE,
    CONTEXT_PARTITIONED,
    CONTEXT_PRIVATE, /* for making communicators */
    CONTEXT_USE_COUNT,
};

/* The library's own collectives run on a hidden copy of a communicator, one for each of these. */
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

struct comm;

/* A higher layer keeps its state for a communicator in a slot. The number only reserves one: what
 * is in it, and what becomes of that, is up to the layer. The hooks run in this order. */
enum comm_slot_number {
    COMM_SLOT_FREED_COMMS,
    COMM_SLOT_SEND_BUFFER,
    COMM_SLOT_COLLECTIVES,
    COMM_SLOT_TOPOLOGY,
    COMM_SLOT_JOB_CONNECTION,
    COMM_SLOT_STREAMS,
    COMM_SLOT_COUNT,
};

struct comm_slot_hooks {
    /* For MPI_Comm_dup. If this is NULL, the copy's slot stays as it was made. */
    void (*dup)(struct comm *copy, const struct comm *original);
    /* For MPI_Comm_free, which fails if this does. May be NULL. */
    int (*free)(struct comm *comm);
    /* The last reference has gone. Sends no message, and may be called under a VCI's lock. */
    void (*destroy)(struct comm *comm);
};

struct comm_slot {
    void *state;
    const struct comm_slot_hooks *hooks; /* NULL in an empty slot */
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
    uint32_t collectives_begun[3]; /* for each form of call; gives them their tags */
    struct comm *local;            /* of an intercommunicator: an intracommunicator of `group` */
    struct session *session;       /* NULL in the world model */
    struct neighbors *neighbors;   /* NULL without a virtual topology */
    struct comm_slot slots[COMM_SLOT_COUNT];
    bool freed;        /* by the user; requests may keep it alive */
    uint64_t children; /* how often all members have made a communicator from it */
    struct attributes attributes;
    struct comm *internal[PURPOSE_COUNT]; /* NULL until used; see comm_internal */
    const struct comm *serves;            /* of one of those: the communicator that has it */

    /* Under objects_lock. */
    char *name;
    unsigned assertions;  /* a bit for each mpi_assert_ hint that is true */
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
void comm_init(struct comm *comm, struct group *group, uint64_t context, struct vci *vci);

/* Empties the slots, and frees all else that the transfers under way do not need. */
void comm_strip(struct comm *comm);

/* Retains the groups; REMOTE is NULL for an intracommunicator. It has the session and error handler
 * of PARENT, or if that is NULL the session of GROUP. Its slots are empty. */
struct comm *comm_allocate(const struct comm *parent, struct group *group, struct group *remote,
                           uint64_t context, struct vci *vci);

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

/* These fail with MPI_ERR_COMM. NAME is the parameter's. */
int comm_check_intra(const struct comm *comm, const char *name);
int comm_check_inter(const struct comm *comm, const char *name);
