/* rank_exit: what follows when a rank ends: the lifecycle hears of it, those who wait for it
 * fail, and PMIx clients get an event. */
#pragma once

#include "job/fence.h"
#include "mpiexec/run/lost_peers.h"
#include "mpiexec/run/start_nodes.h"

/* Starts zeroed, but for the first five, and is then opened. */
struct rank_exits {
    struct run *run;
    struct pending_spawns *spawns;
    const struct lost_peers *lost_peers;
    const struct start_nodes *nodes;
    struct fences *fences;

    bool first_rank_ending;      /* it has ended, or has itself ended the job */
    bool has_used_pmi;           /* any rank that has ended */
    uint16_t *exit_codes;        /* of job 0, plus one, if they are to be printed */
    struct message *rank_events; /* for PMIx clients, and not yet sent */
    size_t rank_event_count;
    struct event *rank_event_delay;
    struct proc uninitialised_child; /* a spawned rank that exited without initialising */
    struct proc uninitialised_child_parent;
    struct event *uninitialised_child_delay;
};

void rank_exit_open(struct rank_exits *exits);
void rank_exit_close(struct rank_exits *exits);

void rank_exit_add(struct rank_exits *exits, const struct message *message);

/* If that was asked for, and only once. */
void rank_exit_print_exit_codes(struct rank_exits *exits);

void rank_exit_disconnected(struct rank_exits *exits, struct proc proc);

/* Somebody waits for ABSENT, which has left. */
void rank_exit_awaited(struct rank_exits *exits, struct proc absent);

/* Feeds the lifecycle an EVENT that PROC caused. */
void rank_exit_step(struct rank_exits *exits, struct proc proc, struct run_event event);
