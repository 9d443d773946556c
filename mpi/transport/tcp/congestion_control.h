/* congestion_control: which of the kernel's algorithms a connection gets.
 *
 * The system's choice stays, unless it is BBR and the peer is close. BBR paces with timers at the
 * rate that it has measured so far, and now and then shrinks its window to measure the delay. With
 * bursts of messages on a short path, that leaves the link idle much of the time. Reno replaces it,
 * since every kernel has that and lets any user choose it.
 *
 * A socket that has connected with BBR goes on pacing under any other algorithm. So all start with
 * Reno, and those that prove to lead far away change back. */
#pragma once

#include "base/error.h"

/* Once, before the others. Fails if the kernel refuses what TCP_CONGESTION_CONTROL names. */
int congestion_control_choose(int listener, struct error *err);

/* NULL: the system's. */
const char *congestion_control_for_dial(void);

/* For each new connection. One to a close peer also gets to resend lost data sooner. */
void congestion_control_review(int fd);
