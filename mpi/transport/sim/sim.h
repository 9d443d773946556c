/* sim: the transport of mpiexec --simulate. Every packet goes through the engine, also those inside
 * a host. p2p/simulation.h does the waiting. */
#pragma once

#include "mpi/transport/transport.h"
#include "simulator/protocol/records.h"

extern const struct transport sim_transport;

/* After the engine's welcome. */
void sim_open(void);

/* Sends RECORD, a SIM_WAIT or SIM_REPORTED, and keeps what arrives for the next polls. Returns the
 * record with which the engine ends the wait. */
struct sim_record sim_wait(struct sim_record record);

/* p2p/ provides this. It returns the sim_flags of a packet, and the size of the message in it. */
int packet_describe(const struct wire *wire, const struct packet *header, uint64_t *message_size);
