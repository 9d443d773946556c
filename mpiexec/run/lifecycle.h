/* lifecycle: the state machine of a run, and its verdict: the message that says why the job failed.
 * Events go in and actions come out; there is no I/O and no clock. The first cause of a failure is
 * kept, and its victims are only counted. */
#pragma once

#include "base/table.h"
#include "control/message.h"
#include "mpiexec/options/job_config.h"

enum {
    STATUS_TIMED_OUT = 124
};

enum run_state {
    RUN_ACTIVE,
    RUN_FINISHING,   /* every rank has ended by itself */
    RUN_INTERRUPTED, /* the ranks have had a signal, and have time to act on it */
    RUN_KILLING,
};

enum run_event_type {
    EVENT_RANKS_ADDED,   /* number: how many */
    EVENT_RANKS_DROPPED, /* number: how many of proc's job, whose spawn has failed */
    EVENT_NOTHING_TO_RUN,
    EVENT_RANK_ENDED,   /* proc, host, fate, in_mpi, oom, killed_by_us; number: code or signal */
    EVENT_RANK_FAILED,  /* proc, host, text; number: the status */
    EVENT_RANK_ABORTED, /* proc, host, text, by_pmix; number: MPI_Abort's code */
    EVENT_RANK_DISCONNECTED, /* proc, host: in the middle of MPI */
    EVENT_FENCE_BROKEN,      /* proc, host: who is absent */
    EVENT_NODE_LOST,         /* text */
    EVENT_FAILED,            /* text: what else has gone wrong */
    EVENT_SIGNALLED,         /* number, time; host, if a proxy got it */
    EVENT_GRACE_OVER,
    EVENT_TIMED_OUT,
    EVENT_READER_GONE,  /* text: the stream */
    EVENT_WRITE_FAILED, /* text: the whole complaint */
};

/* The rank at which a chain of lost peers began. */
struct lost_rank {
    struct proc proc;
    const char *host; /* NULL if nobody knows which rank it is */
    bool has_left;
    bool is_guess; /* ours, for a library that does not say whom it has lost */
};

struct run_event {
    enum run_event_type type;
    struct proc proc;
    int number;
    const char *host;
    const char *text;
    double time;
    enum rank_fate fate;
    bool in_mpi;
    enum oom_evidence oom;
    bool killed_by_us;
    bool by_pmix;
    bool lost_a_peer; /* the rank had said that it lost a peer */
    struct lost_rank lost;
};

/* What is to be done about the output that nobody reads. */
enum output_patience {
    OUTPUT_WAIT,
    OUTPUT_DROP_IF_STALLED,
    OUTPUT_DROP,
};

struct actions {
    struct error notice; /* to say at once, if there is a text */
    enum ending ending;
    int signal; /* for the ranks, with ENDING_SIGNAL or with no ending */
    enum output_patience patience;
    bool starts_wait;    /* for EVENT_GRACE_OVER, */
    double wait;         /* after these seconds */
    bool announce_death; /* of the event's rank */
};

/* Messages from two nodes come in any order, so until the verdict is taken some causes can yield to
 * one that is heard of later. */
enum provisional_cause {
    PROVISIONAL_CAUSE_NONE,
    PROVISIONAL_CAUSE_CRASH,       /* perhaps on the connection to a rank that had died */
    PROVISIONAL_CAUSE_ABORT,       /* perhaps in reaction to another rank's end */
    PROVISIONAL_CAUSE_BROKEN_PIPE, /* a death by SIGPIPE, very probably after another rank's end */
};

/* A rank has failed after it lost a peer, and the news of that peer's end is still to come. It
 * takes long if a wrapper script outlives the peer's program. */
struct awaited_cause {
    struct lost_rank lost;
    struct proc reporter;
    int status;        /* the reporter's own status */
    struct error text; /* and failure, in case the peer turns out to have ended well */
};

/* Starts zeroed, but for the first four. */
struct lifecycle {
    enum failure_policy policy;
    double timeout;
    double grace;
    bool in_allocation;

    enum run_state state;
    uint64_t running;
    int status;
    struct error verdict; /* to say after the ranks' last output, if there is a text */
    int interrupted_by;   /* the signal, if that is the cause */
    bool has_culprit;     /* a rank is the cause */
    struct proc culprit;
    uint64_t victims; /* of a rank's failure, or of the loss of a node */
    bool verdict_taken;
    enum provisional_cause provisional_cause;
    struct lost_rank
        disconnected; /* the first rank that disconnected and still runs, if it has a host */
    bool is_awaiting;
    struct awaited_cause awaited;
    double signal_time;
    int last_signal;

    struct table aborters;
    struct table abnormal_exits; /* how each rank ended that did not simply exit with 0 */
    uint64_t failures;           /* that the job survived */
    struct error worst;          /* of those */
    unsigned later_failures;
    struct error write_failure; /* the first, if there is a text */
};

struct actions lifecycle_step(struct lifecycle *lifecycle, const struct run_event *event);

/* The verdict if it has not been taken before, or NULL. From then on the cause is settled. */
const char *lifecycle_take_verdict(struct lifecycle *lifecycle);

/* Why the job failed, or NULL. */
const char *lifecycle_cause(const struct lifecycle *lifecycle);

/* Whether the job is being ended, so that a rank which ends now is a victim or the culprit. */
bool lifecycle_has_cause(const struct lifecycle *lifecycle);

void lifecycle_free(struct lifecycle *lifecycle);

/* Such as "rank 3 on n01" or "rank 0 of spawned job 2 on n01". */
struct rank_name {
    char text[320];
};

struct rank_name lifecycle_name_rank(struct proc proc, const char *host);
