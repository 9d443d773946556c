/* simulation: what differs in p2p/ under mpiexec --simulate. A wait is a trip to the engine, and
 * the library starts no thread, so each wait serves all VCIs. Call these, but for the last, only if
 * timing_is_simulated.
 *
 * As in SMPI's model, a message moves once its receive is posted, and the packets that arrange that
 * take no time. */
#pragma once

#include "mpi/p2p/deadlock_report.h"

/* At the end of the library's start. It returns when all ranks have got so far. */
void simulation_start(void);

/* In pairs, around a time in which MPI is finalised. */
void simulation_leave(bool for_good);
void simulation_resume(void);

/* These stand in for vci_idle, and for a vci_test that has found nothing. */
void simulation_idle(struct vci *vci, struct awaited awaited);
void simulation_test(struct vci *vci);

/* For a call that only polls, but that a program may repeat until something has arrived. */
void simulation_note_poll(struct vci *vci);

/* A receive has been posted. */
void simulation_note_receive(void);

/* Whether SEND, which is not eager, is to finish at once. Its RTS then has the data and this
 * cookie. The receive ends when its FIN has gone, which takes as long as the data would, and goes
 * nowhere. */
bool simulation_buffers(const struct transfer *send);
uint64_t simulation_buffered_cookie(const struct transfer *send);

/* The enum sim_flag bits for the DATA packet of SEND, which has them in place of a source. */
int simulation_data_flags(const struct transfer *send);

/* A rank that has a window may be spinning on its memory, which the engine is told. */
void simulation_count_windows(int change);
