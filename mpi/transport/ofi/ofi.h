/* ofi: wires between the nodes of one job, through libfabric.
 *
 *   ofi          the transport's calls
 *   hardware     whether the node has a NIC for it
 *   libfabric    loading the library
 *   provider     which provider this process uses, and which NIC
 *   channel      a VCI's domain, endpoint and completion queue, and registration
 *   frame_pool   the buffers that packets travel in
 *   ofi_port     opening a channel on first use, and polling it
 *   ofi_queue    operations on their way to the provider, and completions
 *   ofi_control  the TCP connection beside each wire
 *   ofi_send     packets into frames
 *   ofi_receive  frames into packets
 *   ofi_rdma     reads and writes
 *
 * It uses only what all providers have: untagged sends from one buffer, and RMA. */
#pragma once

#include "mpi/transport/transport.h"

extern const struct transport ofi_transport;

/* Loads libfabric, and opens an endpoint for the first port. Returns the provider's name, which is
 * that of a NIC's if HARDWARE_ONLY. NULL: see ERR. */
const char *ofi_open(bool hardware_only, struct error *err);

/* Undoes that, when the job will not use it. */
void ofi_abandon(void);

/* The library, the provider and the NIC in words, for the caller to free. */
char *ofi_describe(void);

/* Whether the kernel shows a NIC that libfabric may drive. This loads nothing. */
bool ofi_has_hardware(void);
