/* message: what mpiexec and its proxies say to each other, and each message's body in bytes.
 * Framing is left to frame.h. A message borrows all that it points to. */
#pragma once

#include "base/buffer.h"
#include "base/oom_evidence.h"
#include "job/job_table.h"
#include "job/warning.h"

/* Raise this whenever a message, a frame or the job description changes. */
enum {
    PROTOCOL_VERSION = 10
};

enum message_type {
    /* Both ways between a parent and a child. */
    MESSAGE_HEARTBEAT,
    /* From a parent to one child. */
    MESSAGE_SETUP,
    MESSAGE_OUTPUT_CREDIT,
    MESSAGE_FENCE_RELEASE,
    MESSAGE_BCAST_PIECE, /* the next one */
    /* From mpiexec to every proxy. */
    MESSAGE_JOB,
    MESSAGE_SLOT_QUERY,
    MESSAGE_SIGNAL,
    MESSAGE_RANK_LEFT,
    MESSAGE_JOB_OVER, /* kills what is left of the spawned job of `proc`, and frees it */
    MESSAGE_RANK_EVENT,
    MESSAGE_EVENT,
    MESSAGE_PROGRESS_WANTED,
    MESSAGE_PIDS_WANTED,
    MESSAGE_ML_SERVER,
    MESSAGE_END,
    /* From mpiexec to the node of one rank. */
    MESSAGE_STDIN,
    MESSAGE_REPLY,
    /* From any proxy to any other. */
    MESSAGE_MODEX_REQUEST,
    MESSAGE_MODEX_REPLY,
    /* From a child to its parent. */
    MESSAGE_OUTPUT,
    MESSAGE_FENCE_ARRIVE,
    MESSAGE_BCAST_WANTED,
    MESSAGE_PROFILE, /* of the child and all below it, just before it is done */
    MESSAGE_DONE,
    MESSAGE_CHECK_IN, /* to mpiexec, before it has a parent */
    /* From any proxy to mpiexec. */
    MESSAGE_RANK_ENDED,
    MESSAGE_RANK_FAILED,
    MESSAGE_CRASH_STACK,  /* ahead of the rank's end */
    MESSAGE_DISCONNECTED, /* a rank's connection has closed in the middle of MPI */
    MESSAGE_ABORT,
    MESSAGE_FENCE_BROKEN,
    MESSAGE_NAME,
    MESSAGE_SPAWN,
    MESSAGE_SPAWN_STARTED,
    MESSAGE_STDIN_CREDIT,
    MESSAGE_UNREACHABLE,
    MESSAGE_NODE_LOST,
    MESSAGE_NODE_SIGNALLED,
    MESSAGE_NOTICE,
    MESSAGE_EVENT_RAISED,
    MESSAGE_SLOT_QUERY_FAILED,
    MESSAGE_WARNING,
    MESSAGE_BINDING_MAP,
    MESSAGE_PLACED,
    MESSAGE_MILESTONE,
    MESSAGE_PIDS,
    MESSAGE_USAGE,
    MESSAGE_ML_SERVER_CHOSEN,
    MESSAGE_BCAST_FAILED,
    /* Down the tree, and up again, level by level. */
    MESSAGE_INSPECT,
    MESSAGE_CENSUS,
    MESSAGE_ALL_BLOCKED,
    MESSAGE_LONG_FENCE, /* some rank has been in one for quiet_ms */
    /* Between a pool and its agents. A tunnel carries the channel of one job's proxy. */
    MESSAGE_INVENTORY_QUERY,
    MESSAGE_INVENTORY,
    MESSAGE_TUNNEL_OPEN,
    MESSAGE_TUNNEL_DOWN,
    MESSAGE_TUNNEL_UP,
    MESSAGE_TUNNEL_CLOSE,
    MESSAGE_TUNNEL_CLOSED, /* the job is swept from the node; any data says why it never began */
    /* Between a pool and an mpiexec below it. See mpiexec/lease/pool_link.h. */
    MESSAGE_POOL_QUERY,
    MESSAGE_POOL_OFFER,
    MESSAGE_POOL_REQUEST,
    MESSAGE_POOL_GRANT,
    MESSAGE_POOL_REFUSAL,
    MESSAGE_POOL_ATTACH,
    MESSAGE_POOL_WATCH,
    MESSAGE_POOL_NEWS,
    /* A line of --trace, on its way up to mpiexec. */
    MESSAGE_TRACE,
    MESSAGE_TYPE_COUNT,
};

enum route {
    ROUTE_NEIGHBOUR,
    ROUTE_CHILD,
    ROUTE_ALL,
    ROUTE_RANK,
    ROUTE_ACROSS,
    ROUTE_PARENT,
    ROUTE_MPIEXEC,
};

#define STDIN_CLOSED UINT32_MAX /* as an amount of credit */

enum stdio_stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_COUNT,
};

/* In order of severity. A proxy follows the most severe one that it has been told. */
enum ending {
    ENDING_NONE,
    ENDING_SUCCESS, /* the ranks are gone; daemons live on */
    ENDING_FAILURE, /* the ranks are gone; nothing may be left */
    ENDING_SIGNAL,  /* the ranks get a signal, and time to act on it */
    ENDING_KILL,
    ENDING_COUNT,
};

/* Stages of the first job's launch. Each node reports each of them once. */
enum milestone {
    MILESTONE_SLOTS_COUNTED, /* with its number of slots */
    MILESTONE_UP,
    MILESTONE_STARTED,  /* all of its ranks */
    MILESTONE_WIRED_UP, /* only for a report */
    MILESTONE_COUNT,
};

enum name_operation {
    NAME_PUBLISH,
    NAME_LOOKUP,
    NAME_UNPUBLISH,
    NAME_UNPUBLISH_ALL, /* that the rank has published */
    NAME_OPERATION_COUNT,
};

struct name_request {
    uint32_t call;
    uint32_t operation; /* an enum name_operation */
    const char *service;
    struct bytes value;
    uint32_t once;    /* publish: for one lookup only */
    uint32_t wait;    /* lookup: until it is published */
    uint32_t timeout; /* seconds after which the rank no longer waits; 0 is never */
};

struct duration {
    uint32_t seconds;
    uint32_t microseconds;
};

enum census_part {
    CENSUS_STATES,
    CENSUS_STACKS,
    CENSUS_PART_COUNT,
};

struct census_request {
    uint32_t id;
    uint32_t ms[CENSUS_PART_COUNT]; /* within which each part is due; 0 if it is not wanted */
};

/* Each has a server in rank 0 of an --ml-env job. */
enum ml_framework {
    ML_TORCH,
    ML_JAX,
    ML_FRAMEWORK_COUNT,
};

struct setup {
    uint32_t launcher;          /* an enum launcher_kind */
    struct bytes launcher_argv; /* packed strings: ssh or its like, and its first options */
    const char *proxy_path;     /* the same on every node */
    uint32_t fanout;
    uint32_t launch_timeout_ms;
    uint32_t node_timeout_ms;
    uint32_t ignored_signals;
    uint32_t umask;
    uint32_t trace_topics;
    uint32_t stdin_fd;  /* an inherited descriptor for rank 0; 0 if stdin comes in messages */
    struct bytes nodes; /* a packed tree: the receiver, then the nodes below it */
};

struct message {
    enum message_type type;
    struct proc proc; /* the rank that it concerns, if any */
    union {
        struct setup setup;
        struct bytes job;         /* a packed job_spec; for a slot query, not yet placed */
        struct bytes input;       /* empty at the end of stdin */
        struct bytes unreachable; /* a packed tree that its parent could not start */
        struct bytes pool;        /* a packed inventory, offer, request or grant */
        struct bytes profile;     /* packed */
        uint32_t signal;
        uint32_t started_count; /* SPAWN_STARTED: more ranks of proc's job */
        uint32_t may_stop;      /* a heartbeat's sender may be stopped soon */
        uint32_t died;          /* RANK_LEFT: the survivors are to be told */
        struct {
            uint32_t stream;
            uint32_t amount;
        } credit;
        struct {
            uint32_t stream;
            struct bytes data;
        } output;
        struct {
            struct bytes id;
            uint32_t count;
            struct bytes data;
        } fence;
        struct {
            uint32_t how; /* an enum ending */
            uint32_t signal;
        } end;
        struct {
            uint32_t fate;   /* an enum rank_fate */
            uint32_t code;   /* the exit code or the signal */
            uint32_t in_mpi; /* it had initialised and not finalised */
            uint32_t used_pmi;
            uint32_t used_pmix;
            uint32_t oom; /* an enum oom_evidence */
            uint32_t killed_by_us;
            struct bytes ranks; /* packed ranges of all that ended so; if empty, only `proc` did */
        } ended;
        struct {
            uint32_t which;     /* an enum milestone */
            uint32_t ranks;     /* that have started since the last such message */
            struct bytes nodes; /* packed runs of those that have passed it since then */
        } milestone;
        struct {
            const char *program;
            struct bytes ranks; /* of proc's job: a packed rank and process id for each */
        } pids;
        struct {
            struct duration user;
            struct duration system;
            uint32_t peak_kib;
        } usage;
        struct {
            uint32_t code; /* an exit status, or MPI_Abort's int */
            const char *text;
            uint32_t by_pmix; /* ABORT: the rank then holds still until it is killed */
        } failure;
        struct {
            uint32_t signal;
            struct bytes lines;
        } crash;
        struct name_request name;
        struct census_request inspect;
        uint32_t quiet_ms; /* ALL_BLOCKED: for how long all ranks of some node have been blocked */
        struct {
            uint32_t id;
            uint32_t part; /* an enum census_part */
            struct bytes packed;
        } census;
        struct {
            const char *name;
            const char *address;       /* of its listener, or empty */
            const char *wrong_machine; /* where it runs, if NAME is another; or empty */
        } check_in;
        struct {
            uint32_t to; /* nodes */
            uint32_t from;
            uint32_t call;
            uint32_t ok;
            struct bytes data;
        } modex;
        struct {
            uint32_t from; /* a node */
            struct bytes data;
        } event;
        struct {
            const char *cpus; /* both empty if not bound */
            const char *gpus;
        } placed;
        struct {
            uint32_t program; /* an index in the first job's list */
            uint32_t received;
            struct bytes data;
        } bcast;
        struct {
            uint32_t ports[ML_FRAMEWORK_COUNT];
            struct bytes addresses; /* of rank 0's node, each a struct in6_addr */
        } ml_server;
        struct {
            uint32_t call;
            struct bytes job;
        } spawn;
        struct {
            uint32_t call;
            uint32_t ok;
            struct bytes value;
        } reply;
        struct {
            uint32_t id;
            uint32_t signal;
            uint32_t warning; /* enum warning_kind */
            const char *text;
        } node;
        struct {
            uint32_t id;
            struct bytes data;
        } tunnel;
        struct {
            uint32_t lease;
            uint32_t node; /* as the job numbers it */
        } attach;
        struct {
            uint32_t pid;
            const char *hosts; /* on which that job now runs; empty if it has begun to wait */
        } news;
        struct {
            struct duration time; /* since 1970, by the clock of the node that made the line */
            const char *text;
        } trace;
    };
};

const char *message_name(enum message_type type);
enum route message_route(enum message_type type);
bool message_has_proc(enum message_type type);

/* Appends its name and its numbers. Of a text or of bytes, which may be secret, only the size. */
void message_describe(const struct message *message, struct buffer *out);

/* Fails if MESSAGE concerns a rank or a program that JOB_TABLE does not have, or has a malformed
 * list of ranks that ended or of nodes that passed a milestone. */
int message_check(const struct message *message, const struct job_table *job_table,
                  struct error *err);

/* The ranks of a 'rank ended' message, or none if it is malformed. The caller frees them. */
struct idset message_ended_ranks(const struct message *ended);

/* Visits the message that each rank of ENDED would have had alone. */
void message_each_ended(const struct message *ended,
                        void (*visit)(void *arg, const struct message *one), void *arg);

/* The body is what this appends to HEAD followed by what it returns: a payload is not copied. */
struct bytes message_encode(const struct message *message, struct buffer *head);
int message_decode(uint32_t type, struct bytes body, struct message *message, struct error *err);
