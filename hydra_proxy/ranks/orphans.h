/* orphans: what becomes of the processes that ranks leave behind, all of which this proxy has
 * adopted. After a success none is killed, and those that hold a rank's stdout or stderr are waited
 * for. Otherwise they get some time to finish and are then killed. */
#pragma once

#include "base/table.h"
#include "hydra_proxy/ranks/ranks.h"

/* Starts zeroed, except for `node` and `output`. */
struct orphans {
    struct node *node;
    struct output *output;

    enum ending how;
    int signal;
    struct table signalled; /* process groups that have had it */
    struct table pipes;     /* the names of the ranks' stdout and stderr, once they are needed */
    double name_holders_at; /* INFINITY once that is done */
    double deadline;
    uint64_t output_before;
    double killing_since; /* 0 until then */
};

/* Starts the clock. The caller gives the signal of an ENDING_SIGNAL to the groups of RANKS. */
void orphans_begin(struct orphans *orphans, enum ending how, int signal, const struct ranks *ranks);

/* Whether the job has succeeded, but a rank's stdout or stderr is still open. In time it names the
 * processes that hold them. */
bool orphans_hold_output(struct orphans *orphans);

/* Call this until it returns true, once no orphan holds output and no child is a proxy or a
 * rank that may live. */
bool orphans_settle(struct orphans *orphans);
void orphans_free(struct orphans *orphans);
