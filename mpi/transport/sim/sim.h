/* sim: the transport of mpiexec --simulate. Every packet goes through the engine, also those inside
 * a host. p2p/simulation.h does the waiting. */
#pragma once

#include "base/buffer.h"
#include "mpi/transport/transport.h"
#include "simulator/protocol/records.h"

extern const struct transport sim_transport;

/* After the engine's welcome. */
void sim_open(void);

/* Sends RECORD, a SIM_WAIT or SIM_REPORTED, with its BYTES, and keeps what arrives for the next
 * polls. Returns the record with which the engine ends the wait. */
struct sim_record sim_wait(struct sim_record record, struct bytes bytes);

struct packet_traits {
    int flags; /* of enum sim_flag */
    uint64_t message_size;
    uint32_t serial; /* the same for a pull and the packet that awaits it */
};

/* p2p/ provides this. */
struct packet_traits packet_describe(const struct wire *wire, const struct outgoing *packet);
