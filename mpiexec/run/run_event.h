/* run_event: what can happen in a run, and how a rank's failure is worded. */
#pragma once

#include "control/message.h"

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
    EVENT_DEADLOCKED,   /* text */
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

/* Such as "rank 3 on n01" or "rank 0 of spawned job 2 on n01". */
struct rank_name {
    char text[320];
};

struct rank_name run_event_name_rank(struct proc proc, const char *host);

/* For a rank that could not be started, or has ended. CIRCUMSTANCE follows how it ended. IS_BRIEF
 * is for the error text of an MPI call, and gives a signal by its number alone. */
void run_event_describe(const struct run_event *event, const char *circumstance, bool is_brief,
                        struct error *text);
