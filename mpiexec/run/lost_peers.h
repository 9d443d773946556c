/* lost_peers: the ranks that have said that they lost a peer. What then becomes of them is an
 * effect of that loss. pmi_wire/extensions.h has the ranks' side. */
#pragma once

#include "mpiexec/run/run.h"

/* Starts zeroed, but for `run`. */
struct lost_peers {
    struct run *run;
    struct table by_rank; /* the rank at which its chain of losses began */
};

/* Answers the request if it is the report of a loss. */
bool lost_peers_serve(struct lost_peers *peers, struct proc proc,
                      const struct name_request *request);

/* If EVENT's rank has lost a peer, says in EVENT where that chain of losses began. */
void lost_peers_explain(const struct lost_peers *peers, struct run_event *event);

void lost_peers_free(struct lost_peers *peers);
