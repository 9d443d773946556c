/* lost_peer: tells our mpiexec of the first peer that this process has lost, so that if we
 * then fail, it reports that peer as the cause. */
#pragma once

#include <stdbool.h>

enum {
    LOST_PEER_UNKNOWN = -1
};

/* For any thread, under any lock. */
void lost_peer_note(int peer);

/* Returns whether a loss has been noted. The first such call waits for mpiexec to have the news. */
bool lost_peer_report(void);
