/* failures: detects peers that have exited or cannot be reached, and fails the transfers that
 * can no longer finish. */
#pragma once

#include "mpi/p2p/vci.h"
#include "mpi/wireup/peers.h"

/* Checks for peers that have gone, unless it has done so lately. Returns whether it found one. */
bool failures_check(struct vci *vci);

/* We have entered MPI_Finalize, so the others may leave it at any time. */
void failures_expect_exits(void);

/* Ends a transfer that no list holds with MPI_ERR_PROC_ABORTED. Returns as transfer_finish does. */
bool failures_fail(struct transfer *transfer, int peer);

/* Fails a posted receive if its message may never come. */
void failures_check_receive(struct transfer *receive);

/* The peer whose loss means that this receive may never end, or -1. */
int failures_find_sender(const struct transfer *receive);

/* A member of COMM that has died, after which no collective on it can be counted on; or -1. */
int failures_find_member(const struct comm *comm);

/* Connects to PEER, so as to notice its exit. Takes the lock itself. */
void failures_watch(struct vci *vci, int peer);

/* Another rank says that the named one has died. We connect to it, to find out for ourselves. */
void failures_handle_notice(struct vci *vci, const struct peer_name *name);

/* Says through `fail` what happened to PEER. */
int failures_explain(int peer);
