/* python: the Python lines of a stopped thread.
 *
 * CPython's structures change with each version, but it has a function that prints a traceback
 * with no lock and no allocation. A child of ours runs that function on a copy of the rank's
 * memory, so nothing runs in the rank, and a fault ends only the child. */
#pragma once

#include "hydra_proxy/inspect/unwinder/frames.h"

/* PTHREAD is the thread's pthread_t, or 0 for the main thread. Adds nothing unless PID is CPython.
 */
void python_add_frames(struct frames *frames, Dwfl *dwfl, pid_t pid, uint64_t pthread);
