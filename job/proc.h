/* proc: how processes and nodes are named, and how many there may be. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    NODES_MAX = 1 << 20,
    RANKS_MAX = 1 << 26,      /* in one job */
    NODE_RANKS_MAX = 65535,   /* of one job on one node */
    RANK_ALL = RANKS_MAX + 1, /* stands for every rank of a job */
    NODE_NONE = NODES_MAX + 1,
};

/* Jobs are numbered from 0, the one on the command line, in the order that they are spawned. */
struct proc {
    uint32_t job;
    uint32_t rank;
};

static inline bool proc_equal(struct proc a, struct proc b)
{
    return a.job == b.job && a.rank == b.rank;
}

/* What a rank has done with PMI, or with PMIx. */
enum rank_use {
    USE_NONE,
    USE_OPEN, /* between init and finalize */
    USE_FINALIZED,
};

/* How a rank stopped taking part. */
enum rank_fate {
    RANK_EXITED,  /* with an exit code */
    RANK_KILLED,  /* by a signal */
    RANK_HUNG_UP, /* it lives on, but has closed its PMI connection */
    RANK_FATE_COUNT,
};
