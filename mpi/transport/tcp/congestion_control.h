/* congestion_control: which of the kernel's algorithms a connection gets.
 *
 * The system's choice stays, unless it is BBR. That paces with timers at the rate that it has
 * measured so far, and now and then shrinks its window to measure the delay. With bursts of
 * messages on a short path, that leaves the link idle much of the time. Reno replaces it, since
 * every kernel has that and lets any user choose it. But Reno is slow to recover from a loss, so it
 * is kept only while the path is short and loses next to nothing.
 *
 * A socket that has connected with BBR goes on pacing under any other algorithm. So all start with
 * Reno, and change back at most once. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Once, before the others. Fails if the kernel refuses what TCP_CONGESTION_CONTROL names. */
int congestion_control_choose(int listener, struct error *err);

/* NULL: the system's. */
const char *congestion_control_for_dial(void);

/* After each write of SIZE bytes. *UNREVIEWED is the connection's own count, and starts at 0. */
void congestion_control_note_write(int fd, size_t size, size_t *unreviewed);
