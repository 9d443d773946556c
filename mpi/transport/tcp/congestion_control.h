/* congestion_control: which of the kernel's algorithms a connection gets.
 *
 * The system's choice stays, unless it is BBR and the peer is close. BBR paces with timers at the
 * rate that it has measured so far, and now and then shrinks its window to measure the delay. With
 * bursts of messages on a short path, that leaves the link idle much of the time. Reno replaces it,
 * since every kernel has that and lets any user choose it. */
#pragma once

/* FD is connected. Ends the job if the kernel refuses what TCP_CONGESTION_CONTROL names. */
void congestion_control_choose(int fd);
