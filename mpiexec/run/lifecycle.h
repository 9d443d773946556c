/* lifecycle: the state machine of a run, and its verdict: the message that says why the job failed.
 * Events go in and actions come out; there is no I/O and no clock. The first cause of a failure is
 * kept, and its victims are only counted. */
#pragma once

#include "base/table.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/run/run_event.h"

enum {
    STATUS_DEADLOCKED = 123,
    STATUS_TIMED_OUT = 124,
};

enum run_state {
    RUN_ACTIVE,
    RUN_FINISHING,   /* every rank has ended by itself */
    RUN_INTERRUPTED, /* the ranks have had a signal, and have time to act on it */
    RUN_KILLING,
};

struct actions {
    struct error notice; /* to say at once, if there is a text */
    enum ending ending;
    int signal;       /* for the ranks, with ENDING_SIGNAL or with no ending */
    bool starts_wait; /* for EVENT_GRACE_OVER, */
    double wait;      /* after these seconds */
    bool cancels_wait;
    double stall_limit;  /* if not 0, output is dropped once nobody has read it for so long */
    bool drops_output;   /* that has not been read by now */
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

/* Starts zeroed, but for the first five. */
struct lifecycle {
    enum failure_policy policy;
    double timeout;
    double grace;
    bool is_default_grace;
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
    struct table abnormal_exits; /* by rank: the event of its end, unless it exited with 0 */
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
