/* background_send: makes a small nonblocking send arrive while its sender computes, even if it was
 * not complete when the call returned. A ring or a socket may have been full, a connection under
 * way, or the credit spent. It does the same for the packets of a burst; see gathering.h.
 *
 * While a VCI has such sends it has a real lock, and a thread stands by. That thread polls the
 * wires only if the program has not done so for a few milliseconds, and it runs no task that
 * may call the program. It is started when a call first returns with such a send. */
#pragma once

#include "mpi/p2p/vci.h"

/* For a send that has an endpoint and must wait. Ignores those that are large, blocking or part of
 * a collective. The VCI is locked, and from here on that is a real lock. */
void background_send_add(struct transfer *send);

/* The same for a packet in a backlog, or a port that needs polls, in pairs. */
void background_send_begin(struct vci *vci);
void background_send_end(struct vci *vci);

/* vci_unlock, for a VCI that has had such sends. */
void background_send_unlock(struct vci *vci);

/* Writes what is gathered, since those sends have returned. It runs by itself in `exit`. */
void background_send_before_exit(void);

/* Ends the thread, if there is one. The VCI is not locked. */
void background_send_stop(struct vci *vci);
