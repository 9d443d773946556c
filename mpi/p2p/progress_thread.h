/* progress_thread: a thread that keeps one VCI moving while the program computes. Call these
 * without any VCI's lock.
 *
 * VCI_SERVICE is for the library's own work that must not wait for the program, such as being
 * the target of one-sided calls. Whoever uses it keeps a thread on it. The program's own polls of
 * the default VCI then poll it too, and while they do the work the thread stays out of the way. */
#pragma once

#include "mpi/p2p/vci.h"

/* In pairs: the thread runs while there have been more starts than stops. A start that fails does
 * so through `fail`, and so does a stop too many. */
int progress_thread_start(struct vci *vci);
int progress_thread_stop(struct vci *vci);

/* The thread of VCI_SERVICE stays for a moment after its last stop. This ends it at once. */
void progress_thread_end_unused(void);

/* Starts a thread of the library's, which takes none of the program's signals. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
