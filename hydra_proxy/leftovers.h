/* leftovers: what becomes of the processes that ranks leave behind, all of which this proxy has
 * adopted. They get some time to finish and are then killed, except that a daemon outlives a
 * job that succeeded. */
#pragma once

#include "base/table.h"
#include "hydra_proxy/output.h"

/* Starts zeroed but for the first two. */
struct leftovers {
    struct node *node;
    const struct output *output;

    enum ending how;
    int signal;
    struct table signalled; /* process groups that have had it */
    double deadline;
    uint64_t output_before;
    double killing_since; /* 0 until then */
};

/* Starts the clock. GROUPS are those of the ranks, which get the signal of an ENDING_SIGNAL. */
void leftovers_begin(struct leftovers *leftovers, enum ending how, int signal, const pid_t *groups,
                     size_t group_count);

/* Call this, once no child is a proxy or a rank that may live, until it returns true. */
bool leftovers_settle(struct leftovers *leftovers);
void leftovers_free(struct leftovers *leftovers);
